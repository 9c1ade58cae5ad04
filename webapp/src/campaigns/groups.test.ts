import { expect, test } from "vitest";
import { groupOf, inWords } from "./groups";

test("fixes that share a branch or a pull request are not counted as several", () => {
  const outcomes = { pr_created: 3, branch_created: 5, failed: 1, stopped: 3 };

  expect(inWords({ total: 13, outcomes, neverBegan: 2, branches: 4, pullRequests: 1 })).toEqual([
    "3 fixes in 1 pull request",
    "5 fixes on 4 branches",
    "1 failed",
    "1 stopped",
    "3 not started",
  ]);
});

test("only a fix that began can have been stopped", () => {
  const fix = { remediation_id: "a", outcome: "stopped", reason: "" } as const;

  expect(groupOf({ id: "a", spans: [], fix })).toBe("stopped");
  expect(groupOf({ id: "a", spans: [], fix: { ...fix, never_began: true } })).toBe("queued");
});
