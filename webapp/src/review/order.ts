// The order of a queue that changes while it is read.

/** Those that were listed keep their places, and newcomers join at the end. */
export function inPlace<Row extends { remediationId: string }>(listed: Row[], now: Row[]) {
  const places = new Map(listed.map((row, index) => [row.remediationId, index]));
  const place = (row: Row) => places.get(row.remediationId) ?? listed.length;
  return now.toSorted((one, other) => place(one) - place(other));
}
