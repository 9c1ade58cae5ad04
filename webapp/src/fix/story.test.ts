import { expect, test } from "vitest";
import type { Entry } from "../api/campaignLog";
import { argumentsOf, inWords } from "./calls";
import { stepsOf } from "./steps";
import { all, EMPTY_STORY, stillOpen, storyOf, waitOf } from "./story";

const fold = storyOf("r1");
const started = { type: "campaign_started", remediation_ids: ["r1", "r2"] };
const phase = (phase: string, description = "") => ({ type: "phase_entered", phase, description });
const cloning = phase("cloning_repo", "checking out main");
const turn = phase("implementing_fix", "the model's turn 1");
const chunk = (chunk: string) => ({ type: "thought_streamed", chunk });
const call = (path: string) => ({ type: "tool_started", tool: "github_read", arguments: path });
const result = (output: string) => ({ type: "tool_ended", tool: "github_read", output });
const block = { type: "block_proposed", block: { block_id: "b1", status: "pending" } };
const ended = (outcome: string) => ({ type: "fix_ended", fix: { remediation_id: "r1", outcome } });

/** A second apart. */
function log(...events: object[]) {
  const numbered = (event: object, n: number) => ({ ...event, number: n + 1, at: n * 1000 });
  return events.map((event, n) => ({ remediation_id: "r1", ...numbered(event, n) })) as Entry[];
}

function told(...events: object[]) {
  return fold(EMPTY_STORY, log(...events));
}

test("another remediation's events change nothing", () => {
  expect(told({ ...cloning, remediation_id: "r2" })).toBe(EMPTY_STORY);
});

test("a fix waits for what its session does, and outside one for what its campaign does", () => {
  const slot = { type: "waiting", what: "a build slot" };
  const forge = { type: "waiting", remediation_id: "", what: "the forge" };
  const what = (...events: object[]) => waitOf(told(started, ...events))?.what;

  expect(what(forge)).toBe("the forge");
  expect(what(forge, cloning)).toBeUndefined();
  expect(what(cloning, slot, forge)).toBe("a build slot");
  expect(what(cloning, slot, { ...slot, what: "" })).toBeUndefined();
  expect(what(cloning, slot, cloning)).toBeUndefined();
  expect(what(cloning, phase("creating_pr"), forge)).toBe("the forge");
});

test("a streamed thought settles into its final text, around guidance that came meanwhile", () => {
  const begun = [turn, chunk("It "), { type: "guidance_given", message: "Hm" }, chunk("is")];
  expect(told(...begun).items).toMatchObject([{ text: "It is", isOpen: true }, { isRead: false }]);
  const { items } = told(
    ...begun,
    { type: "thought", text: "So." },
    { type: "model_told", text: "Hm" },
  );
  expect(items).toMatchObject([{ text: "So.", isOpen: false }, { isRead: true }, { text: "Hm" }]);
});

test("calls that run side by side each get their own output", () => {
  const { items } = told(call("a"), call("b"), call("c"), result("of a"), result("of b"));
  const outputs = all(items, "tool_started").map((one) => one.result?.output);
  expect(outputs).toEqual(["of a", "of b", undefined]);
});

test.each([ended("stopped"), cloning, started])("no block waits after $type", (event) => {
  expect(stillOpen(told(started, cloning, block).items, "block_proposed")).toHaveLength(1);
  expect(stillOpen(told(started, cloning, block, event).items, "block_proposed")).toEqual([]);
});

test("a resumed fix has no ending, and the time between its attempts is not counted", () => {
  const story = told(started, cloning, turn, ended("stopped"), started, cloning, turn);
  expect(story).toMatchObject({ ending: null, worked: 3000, times: { cloning_repo: 1000 } });
  expect(all(story.items, "restarted")).toHaveLength(1);
});

test("how the log is cut into batches makes no difference, and no earlier story changes", () => {
  const entries = log(started, cloning, turn, chunk("a"), chunk("b"), call("a"), block, result(""));
  for (let cut = 0; cut < entries.length; cut++) {
    const before = fold(EMPTY_STORY, entries.slice(0, cut));
    const copy = structuredClone(before);
    expect(fold(before, entries.slice(cut))).toEqual(fold(EMPTY_STORY, entries));
    expect(before).toEqual(copy);
  }
});

test("the step at which a fix failed or was cut off is not shown as done", () => {
  const progress = (...more: object[]) =>
    stepsOf(told(cloning, turn, ...more), "review", false).map((step) => step.progress);
  expect(progress(ended("failed"))).toEqual(["done", "failed", "ahead"]);
  expect(progress()).toEqual(["done", "stopped", "ahead"]);
});

test("a call is put in words whatever the model wrote", () => {
  expect(inWords("github_bash", '{"command": "a\\n b"}')).toEqual({ verb: "Run", subject: "a b" });
  expect(inWords("github_read", "null")).toEqual({ verb: "Read", subject: "" });
  expect(inWords("constructor", "{}")).toEqual({ verb: "Call", subject: "constructor" });
  expect(argumentsOf('{"file_path": ')).toEqual([["as written", '{"file_path": ']]);
});
