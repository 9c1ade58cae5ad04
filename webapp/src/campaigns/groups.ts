// Where each session stands, and how many stand there for each reason.

import type { Schema } from "../api/client";
import { NOT_STARTED, OUTCOMES, PHASES } from "../ui/labels";
import { count, number, sum } from "../ui/words";
import { phaseOf, type Session } from "./timeline";

export type Group = "waiting" | "working" | "queued" | Schema["Outcome"];

const { stopped, ...ENDS } = OUTCOMES;

/** In the order in which a bar fills. */
export const GROUPS: Record<Group, { label: string; colour: string }> = {
  ...ENDS,
  waiting: PHASES.awaiting_approval,
  working: { label: "At work", colour: "light-dark(#bdb9f7, #45439a)" },
  stopped,
  queued: NOT_STARTED,
};

export const ORDER = Object.keys(GROUPS) as Group[];

export type Counts = Partial<Record<Group, number>>;

export interface Filter {
  group?: Group;
  reason?: string;
}

export interface Tally {
  counts: Counts;
  reasons: Map<Group, Map<string, number>>;
}

export function groupOf(session: Session): Group {
  const phase = phaseOf(session);
  if (phase) return phase === "awaiting_approval" ? "waiting" : "working";
  return !session.fix || session.fix.never_began ? "queued" : session.fix.outcome;
}

/** It was skipped without a session, so there is nothing to draw. */
export function isSkippedEarly({ fix, spans }: Session) {
  return fix?.outcome === "skipped" && !spans.length;
}

export function tally(sessions: Session[]): Tally {
  const { counts, reasons }: Tally = { counts: {}, reasons: new Map() };
  for (const session of sessions) {
    const [group, reason] = [groupOf(session), session.fix?.reason];
    counts[group] = (counts[group] ?? 0) + 1;
    if (!reason) continue;
    const alike = reasons.get(group) ?? new Map<string, number>();
    reasons.set(group, alike.set(reason, (alike.get(reason) ?? 0) + 1));
  }
  return { counts, reasons };
}

type Summary = Pick<
  Schema["CampaignSummary"],
  "total" | "outcomes" | "neverBegan" | "branches" | "pullRequests"
>;

export function countsOf({ total, outcomes, neverBegan }: Summary): Counts {
  const queued = Math.max(0, total - sum(outcomes)) + neverBegan;
  return { ...outcomes, stopped: (outcomes.stopped ?? 0) - neverBegan, queued };
}

/** Several fixes may share a branch or a pull request, so both are counted. */
export function inWords(campaign: Summary) {
  const counts = countsOf(campaign);
  const places: Partial<Record<Group, string>> = {
    pr_created: `in ${count(campaign.pullRequests, "pull request")}`,
    branch_created: `on ${count(campaign.branches, "branch", "branches")}`,
  };
  return ORDER.flatMap((group) => {
    const [n, place] = [counts[group], places[group]];
    if (!n) return [];
    const label = GROUPS[group].label.toLowerCase();
    return place ? `${count(n, "fix", "fixes")} ${place}` : `${number(n)} ${label}`;
  });
}

/** A stopped fix is not among them: resuming takes it up. */
export function finished(counts: Counts) {
  const ends = ORDER.filter((group) => group in ENDS);
  return ends.reduce((all, group) => all + (counts[group] ?? 0), 0);
}
