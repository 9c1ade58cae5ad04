// Where in the table a remediation was opened, so that coming back finds the same place.

export interface Place {
  search: string;
  scrollY: number;
  index: number;
}

function key(projectId: string) {
  return `cypherfix-place:${projectId}`;
}

export function keepPlace(projectId: string, place: Place) {
  sessionStorage.setItem(key(projectId), JSON.stringify(place));
}

export function keptPlace(projectId: string): Place | null {
  return JSON.parse(sessionStorage.getItem(key(projectId)) ?? "null");
}

export function forgetPlace(projectId: string) {
  sessionStorage.removeItem(key(projectId));
}

/** The table's address, with the filters that it had when it was left. */
export function backlogHref(projectId: string) {
  return `/${keptPlace(projectId)?.search ?? ""}`;
}
