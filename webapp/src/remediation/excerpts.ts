// What the scanners saw: numbered lines of a file, or their own words.

import type { Finding } from "./detail";

export interface Line {
  number: number;
  text: string;
}

type Seen = Pick<Finding, "path" | "line" | "evidence">;

/** Null unless it is a file's excerpt: "200 OK" from a web scanner is not line 200. */
export function numberedLines({ path, line, evidence }: Seen): Line[] | null {
  if (!path || !line) return null;
  const lines: Line[] = [];
  for (const text of evidence.split("\n")) {
    const match = /^(\d+)(?: (.*))?$/s.exec(text);
    if (!match || Number(match[1]) <= (lines.at(-1)?.number ?? 0)) return null;
    lines.push({ number: Number(match[1]), text: match[2] ?? "" });
  }
  return lines;
}

/** The first finding to show each thing: many advisories point at one line of a manifest. */
export function withDistinctEvidence<One extends Seen>(findings: One[]) {
  const firsts = new Map<string, One>();
  for (const one of findings) {
    const key = [one.path, one.line, one.evidence].join("\0");
    if (one.evidence && !firsts.has(key)) firsts.set(key, one);
  }
  return [...firsts.values()];
}
