import { expect, test } from "vitest";
import type { Line } from "./patch";
import { cut, type Piece } from "./pieces";
import { highlight } from "./syntax";
import { hasHidden } from "./Visible";

const KINDS: Record<string, Line["kind"]> = { "+": "added", "-": "removed" };
const lines = (...texts: string[]): Line[] =>
  texts.map((text) => ({ kind: KINDS[text.charAt(0)] ?? "same", text: text.slice(1) }));
const joined = (pieces: Piece[]) => pieces.map(({ text }) => text).join("");
const python = (code: string) => highlight("python", code);

test("changed words are marked against the likest line", () => {
  const changed = lines("-data = yaml.load(text)", "+# safer", "+data = yaml.safe_load(text)");
  const marked = cut(changed, python).map((row) => joined(row.filter((one) => one.isChanged)));
  expect(marked).toEqual(["load", "", "safe_load"]);
});

test("a string keeps its colour over lines", () => {
  expect(cut(lines(' """', "+import os", ' """'), python)[1]).toMatchObject([{ scope: "string" }]);
});

test("the pieces of a line always spell that line", () => {
  const parts = ['"', "'''", "#", " ", "\t", "def", "f(", ")", "\\", "<b>", "😀", "\u202e", "\r"];
  let seed = 1;
  const pick = (from: string[]) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return from[seed % from.length];
  };
  const text = () => pick(["+", "-", " "]) + Array.from({ length: 6 }, () => pick(parts)).join("");
  const all = lines(...Array.from({ length: 300 }, text), "+", `+${"x".repeat(900)}`);
  expect(cut(all, python).map(joined)).toEqual(all.map((line) => line.text));
});

test("characters that can disguise a change count as hidden, and ordinary ones do not", () => {
  const hiding = [..."\u202e\u2066\u200b\ufeff\u00a0\u3164\u2028\u001b\r\u{e0041}"];
  expect(hiding.filter((one) => !hasHidden(`a${one}b`))).toEqual([]);
  expect(hasHidden("\tcafé 漢字 😀\r")).toBe(false);
});
