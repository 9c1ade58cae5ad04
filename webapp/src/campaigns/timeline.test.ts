import { expect, test } from "vitest";
import type { Phase, Schema } from "../api/client";
import { finished, tally } from "./groups";
import { axis, clock, timeLeft } from "./pace";
import { fold } from "./timeline";

type Told = [second: number, event: Schema["Event"]];

const moment = (second: number) => new Date(1e12 + second * 1000).toISOString();

function news(state: Schema["State"], now: number, log: Told[]) {
  const events = log.map(([second, event], number) => ({ number, at: moment(second), event }));
  const spent = { costUsd: 0.5, inputTokens: 2, outputTokens: 1, cachedTokens: 0 };
  const told: Partial<Schema["Timeline"]> = { state, events, spent, remediations: [] };
  return { ...told, now: moment(now) } as Schema["Timeline"];
}

function started(at: number, ids: string): Told {
  return [at, { type: "campaign_started", remediation_ids: [...ids] }];
}

function enters(at: number, id: string, phase: Phase = "cloning_repo"): Told {
  return [at, { type: "phase_entered", remediation_id: id, phase, description: "" }];
}

function ends(at: number, id: string, outcome: Schema["Outcome"], reason = ""): Told {
  return [at, { type: "fix_ended", fix: { remediation_id: id, outcome, reason } }];
}

const PAUSED: Told[] = [
  started(0, "ab"),
  enters(1, "a"),
  enters(2, "a", "implementing_fix"),
  enters(3, "a", "implementing_fix"),
  ends(5, "a", "failed", "tests"),
  ends(5, "b", "stopped"),
  [5, { type: "campaign_ended", state: "paused", reason: "" }],
];
const RESUMED = [...PAUSED, started(9000, "b"), enters(9001, "b")];

test("the time that a campaign was paused is left out", () => {
  const line = fold(undefined, news("running", 9004, RESUMED));

  expect([line.now, line.resumptions]).toEqual([9000, [5000]]);
  expect(line.sessions.get("b")).toEqual({
    id: "b",
    spans: [{ phase: "cloning_repo", from: 6000 }],
  });
  expect(fold(undefined, news("running", 8999, PAUSED)).now).toBe(5000);
});

test("a wait lasts until it, its session or its campaign ends", () => {
  const waits = (id: string, what: string): Told => [
    1,
    { type: "waiting", remediation_id: id, what },
  ];
  const log = [
    started(0, "ab"),
    enters(1, "a"),
    waits("a", "a build slot"),
    waits("", "the forge"),
  ];
  const after = (state: Schema["State"], ...more: Told[]) => {
    const line = fold(undefined, news(state, 9, [...log, ...more]));
    return [line.sessions.get("a")?.wait, line.wait];
  };

  expect(after("running")).toEqual(["a build slot", "the forge"]);
  expect(after("running", waits("", ""))).toEqual(["a build slot", undefined]);
  expect(after("running", ends(2, "a", "failed"))).toEqual([undefined, "the forge"]);
  expect(after("interrupted")).toEqual([undefined, undefined]);
});

test("a log gives the same picture wherever it is cut", () => {
  const whole = fold(undefined, news("running", 9004, RESUMED));
  RESUMED.forEach(([second], cut) => {
    const first = fold(undefined, news("running", second, RESUMED.slice(0, cut)));
    const both = fold(first, news("running", 9004, RESUMED.slice(cut)));
    expect(both).toEqual({ ...whole, costUsd: 1, tokens: 6 });
  });
});

test("a session keeps its identity until something happens to it", () => {
  const before = fold(undefined, news("paused", 6, PAUSED));
  const after = fold(before, news("running", 9004, RESUMED.slice(PAUSED.length)));

  expect(after.sessions.get("a")).toBe(before.sessions.get("a"));
  expect(before.sessions.get("b")?.fix?.outcome).toBe("stopped");
});

test("nothing is at work in a campaign that crashed", () => {
  const line = fold(undefined, news("interrupted", 500, PAUSED.slice(0, 3)));

  expect([line.now, tally([...line.sessions.values()]).counts]).toEqual([2000, { queued: 2 }]);
});

test("a stopped fix is not finished, and reasons are counted", () => {
  const { sessions } = fold(undefined, news("paused", 6, PAUSED));
  const { counts, reasons } = tally([...sessions.values()]);

  expect([finished(counts), reasons.get("failed")]).toEqual([1, new Map([["tests", 1]])]);
});

test("the time left is told once three sessions have run, and none waits for a person", () => {
  const ran = (id: string) => [enters(0, id), ends(10, id, "no_fix")];
  const left = (...log: Told[]) => {
    const all = [started(0, "abcdefg"), ...log].sort(([a], [b]) => a - b);
    const line = fold(undefined, news("running", 14, all));
    return timeLeft([...line.sessions.values()], line.now);
  };
  const two = [...ran("a"), ...ran("b"), enters(10, "d"), enters(10, "e")];

  expect(left(...two)).toBeUndefined();
  expect(left(...two, ...ran("c"))).toBe(16_000);
  expect(left(...two, ...ran("c"), enters(11, "d", "awaiting_approval"))).toBeUndefined();
});

test("the axis holds any length of time in a few round steps", () => {
  expect(axis(200_000).ticks.map(clock)).toEqual(["0:00", "1:00", "2:00", "3:00"]);
  for (let now = 1; now < 1e9; now *= 1.7) {
    expect(axis(now).length).toBeGreaterThanOrEqual(now);
    expect(axis(now).ticks.length).toBeLessThanOrEqual(6);
  }
});
