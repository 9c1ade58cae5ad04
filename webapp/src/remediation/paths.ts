// Reads the paths that triage writes: a line each, as "Chain: … -> Tool: … -> Finding: …".

const KINDS = ["Chain", "Tool", "Target", "Finding", "Outcome"] as const;

export type Kind = (typeof KINDS)[number];

export interface Step {
  /** None in a path that a person or another program wrote. */
  kind?: Kind;
  text: string;
}

/** Null when some line is no path, so that the text is shown as it was written. */
export function paths(text: string): Step[][] | null {
  const lines = text.split("\n").filter((line) => line.trim());
  const read = lines.map((line) => line.split(line.includes(" -> ") ? " -> " : " → ").map(step));
  return read.every((steps) => steps.length > 1) ? read : null;
}

function step(text: string): Step {
  const kind = KINDS.find((one) => text.startsWith(`${one}: `));
  return kind ? { kind, text: text.slice(`${kind}: `.length) } : { text };
}
