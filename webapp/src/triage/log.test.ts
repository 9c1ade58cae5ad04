import { expect, test } from "vitest";
import { fold, UNREAD } from "./log";

const MESSAGES = [
  { type: "triage_phase", payload: { phase: "correlating", description: "Ranking", progress: 70 } },
  { type: "thinking_chunk", payload: { batch: 1, chunk: "a\n" } },
  { type: "thinking_chunk", payload: { batch: 2, chunk: "x\n" } },
  { type: "thinking", payload: { batch: 1, thought: "a\nb" } },
  { type: "tool_start", payload: { batch: 1, tool_name: "search", tool_args: { query: "q" } } },
  { type: "thinking_chunk", payload: { batch: 2, chunk: "y\n" } },
  {
    type: "tool_complete",
    payload: { batch: 1, tool_name: "search", success: false, output_summary: "no" },
  },
  { type: "thinking_chunk", payload: { batch: 1, chunk: "c\n" } },
].map((message, index) => ({ ...message, number: index + 1 }));

test("batches that speak at once are kept apart", () => {
  const { progress, steps } = fold(UNREAD, MESSAGES);
  expect(progress?.progress).toBe(70);
  expect(steps.map(({ batch, text, state }) => [batch, text, state])).toEqual([
    [1, "a\nb", "done"],
    [2, "x\ny\n", "open"],
    [1, "q", "failed"],
    [1, "c\n", "open"],
  ]);
});

test("a log that is read after a reload is the one that was followed", () => {
  expect(MESSAGES.reduce((log, one) => fold(log, [one]), UNREAD)).toEqual(fold(UNREAD, MESSAGES));
});
