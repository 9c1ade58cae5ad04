// Where each session stands, and how many stand there for each reason.

import type { Schema } from "../api/client";
import { OUTCOMES, PHASES } from "../ui/labels";
import { phaseOf, type Session } from "./timeline";

export type Group = "waiting" | "working" | "queued" | Schema["Outcome"];

const { stopped, ...ENDS } = OUTCOMES;

/** In the order in which a bar fills. */
export const GROUPS: Record<Group, { label: string; colour: string; plural?: string }> = {
  ...ENDS,
  waiting: PHASES.awaiting_approval,
  working: { label: "At work", colour: "light-dark(#bdb9f7, #45439a)" },
  stopped,
  queued: { label: "To do", colour: "var(--border)" },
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
  return session.fix?.outcome ?? "queued";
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

/** A stopped fix is not among them: resuming takes it up. */
export function finished(counts: Counts) {
  const ends = ORDER.filter((group) => group in ENDS);
  return ends.reduce((sum, group) => sum + (counts[group] ?? 0), 0);
}
