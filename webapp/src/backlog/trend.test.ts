import { expect, test } from "vitest";
import { ceiling, columns } from "./trend";

const NOW = Date.parse("2026-03-10T15:00Z");

function day(date: string, high: number) {
  return { date, openBySeverity: { high } };
}

test("a day without a change is like the one before, and days before the first are unknown", () => {
  const shown = columns([day("2026-03-07", 5), day("2026-03-09", 2)], NOW).slice(-5);
  expect(shown.map(({ open }) => open?.high)).toEqual([undefined, 5, 5, 2, 2]);
  expect(shown.at(-1)?.date).toBe("2026-03-10");
});

test("years of history fit in ninety columns that end today", () => {
  const shown = columns([day("2021-01-01", 9), day("2026-03-10", 1)], NOW);
  expect(shown.length).toBeLessThanOrEqual(90);
  expect([shown[0]?.open, shown.at(-1)?.open]).toEqual([{ high: 9 }, { high: 1 }]);
});

test("a server whose day is ahead of the browser's still has its last day shown", () => {
  expect(columns([day("2026-03-11", 3)], NOW).at(-1)?.open).toEqual({ high: 3 });
});

test("an axis ends on an even number at or above the highest value", () => {
  expect([0, 1, 7, 41, 8350].map(ceiling)).toEqual([2, 2, 8, 60, 10_000]);
});
