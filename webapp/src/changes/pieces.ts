// Lines cut into pieces, each with one colour, and either changed or not.

import { diffArrays } from "diff";
import type { Line } from "./patch";

export interface Piece {
  text: string;
  /** The grammar's name for it: "keyword", "string". */
  scope?: string;
  isChanged?: boolean;
}

export type Highlight = (code: string) => Piece[];

/** A longer line is generated text, on which grammars and comparing are slow. */
const LONGEST = 500;
const LOOK_AHEAD = 8;
const LEAST_LIKENESS = 0.45;
const MOST_EDITS = 60;

export function cut(lines: Line[], highlight?: Highlight): Piece[][] {
  const words = changedWords(lines);
  const colours = highlight && coloured(lines, highlight);
  return lines.map((line) => {
    const whole = [{ text: line.text }];
    return overlaid(colours?.get(line) ?? whole, words.get(line) ?? whole);
  });
}

/** Each side of a hunk is read as one text, so that a string may span lines. */
function coloured(lines: Line[], highlight: Highlight) {
  const hunks: Line[][] = [[]];
  for (const line of lines) {
    if (line.kind === "note") hunks.push([]);
    else if (line.kind !== "raw" && line.text.length <= LONGEST) hunks.at(-1)?.push(line);
  }
  const found = new Map<Line, Piece[]>();
  for (const hunk of hunks) {
    for (const other of ["added", "removed"]) {
      const side = hunk.filter(({ kind }) => kind !== other);
      const rows = byLine(highlight(side.map(({ text }) => text).join("\n")));
      side.forEach((line, index) => {
        // A grammar that loses a character must not change what the reviewer reads.
        const row = rows[index];
        if (row?.map(({ text }) => text).join("") === line.text) found.set(line, row);
      });
    }
  }
  return found;
}

function byLine(pieces: Piece[]) {
  const rows: Piece[][] = [[]];
  for (const { text, scope } of pieces) {
    text.split("\n").forEach((part, index) => {
      if (index) rows.push([]);
      rows.at(-1)?.push({ text: part, scope });
    });
  }
  return rows;
}

/** Pairs each removed line with the likest of the added lines that follow, keeping their order. */
function changedWords(lines: Line[]) {
  const found = new Map<Line, Piece[]>();
  const runs: Line[][] = [[]];
  for (const line of lines) {
    if (line.kind === "same") runs.push([]);
    else if (line.text.length <= LONGEST) runs.at(-1)?.push(line);
  }
  for (const run of runs) {
    const added = run.filter(({ kind }) => kind === "added");
    let next = 0;
    for (const old of run.filter(({ kind }) => kind === "removed")) {
      const scores = added.slice(next, next + LOOK_AHEAD).map((one) => likeness(old, one));
      const best = scores.indexOf(Math.max(LEAST_LIKENESS, ...scores));
      const partner = best >= 0 && added[next + best];
      if (!partner) continue;
      next += best + 1;
      const parts = diffArrays(words(old), words(partner), { maxEditLength: MOST_EDITS });
      if (!parts) continue;
      const side = (other: "added" | "removed") =>
        parts
          .filter((part) => !part[other])
          .map((part) => ({ text: part.value.join(""), isChanged: part.added || part.removed }));
      found.set(old, side("added")).set(partner, side("removed"));
    }
  }
  return found;
}

function words({ text }: Line): string[] {
  return text.match(/[\p{L}\p{N}_]+|\s+|./gsu) ?? [];
}

/** The share of their words' characters that two lines have in common. */
function likeness(one: Line, other: Line) {
  const solid = (line: Line) => [...new Set(words(line))].filter((word) => word.trim());
  const [first, second] = [solid(one), solid(other)];
  const shared = first.filter((word) => second.includes(word));
  return (2 * shared.join("").length) / ([...first, ...second].join("").length || 1);
}

/** Two cuts of one text, as one. */
function overlaid(colours: Piece[], changes: Piece[]) {
  const pieces: Piece[] = [];
  let [index, used] = [0, 0];
  for (let { text, scope } of colours) {
    for (let change = changes[index]; text && change; change = changes[index]) {
      const length = Math.min(text.length, change.text.length - used);
      pieces.push({ text: text.slice(0, length), scope, isChanged: change.isChanged });
      text = text.slice(length);
      used += length;
      if (used === change.text.length) [index, used] = [index + 1, 0];
    }
  }
  return pieces;
}
