// The server's words as people read them, each with one name and one colour everywhere.

import { Code, KeyRound, type LucideIcon, Package, Server, SlidersHorizontal } from "lucide-react";
import type { Phase, Schema } from "../api/client";

export type Tone = Schema["Severity"] | "accent" | "good" | "warn" | "bad" | "muted";

export interface Label {
  label: string;
  tone: Tone;
}

export const SEVERITIES = ["critical", "high", "medium", "low", "info"] as const;

export const TIERS: Record<Schema["Tier"], Label> = {
  act_now: { label: "Act now", tone: "bad" },
  soon: { label: "Soon", tone: "warn" },
  plan: { label: "Plan", tone: "accent" },
  track: { label: "Track", tone: "muted" },
};

export const STATUSES: Record<Schema["Status"], Label> = {
  pending: { label: "Open", tone: "muted" },
  in_progress: { label: "Fixing", tone: "accent" },
  code_review: { label: "Fix ready", tone: "warn" },
  pr_created: { label: "Pull request", tone: "good" },
  no_fix: { label: "No fix", tone: "muted" },
  resolved: { label: "Resolved", tone: "good" },
  dismissed: { label: "Dismissed", tone: "muted" },
};

interface Outcome extends Label {
  /** For areas. */
  colour: string;
  /** Of the card that tells how a fix ended. */
  heading: string;
}

export const OUTCOMES: Record<Schema["Outcome"], Outcome> = {
  pr_created: {
    label: "In a pull request",
    tone: "good",
    colour: "var(--good-fill)",
    heading: "Published as a pull request",
  },
  branch_created: {
    label: "On a branch",
    tone: "good",
    colour: "var(--good-fill)",
    heading: "Published on a branch",
  },
  // Not "awaiting": the review may have happened since, and is in no campaign's log.
  awaiting_review: {
    label: "Sent to review",
    tone: "low",
    colour: "var(--low-fill)",
    heading: "Sent to review",
  },
  no_fix: {
    label: "No fix",
    tone: "muted",
    colour: "var(--info-fill)",
    heading: "Nothing to change",
  },
  skipped: {
    label: "Skipped",
    tone: "muted",
    colour: "var(--info-fill)",
    heading: "Skipped: nothing was published",
  },
  failed: {
    label: "Failed",
    tone: "bad",
    colour: "var(--critical-fill)",
    heading: "Failed: nothing was published",
  },
  stopped: {
    label: "Stopped",
    tone: "muted",
    colour: "var(--border)",
    heading: "Stopped: nothing was published",
  },
};

export const NOT_STARTED: Outcome = {
  ...OUTCOMES.stopped,
  label: "Not started",
  heading: "Not started",
};

export function endingOf(outcome: Schema["Outcome"], neverBegan?: boolean) {
  return neverBegan ? NOT_STARTED : OUTCOMES[outcome];
}

/** Where a fix stands, whatever became of it after its campaign. The furthest first. */
export const FIX_STATES: Record<Schema["FixState"], Label> = {
  merged: { label: "Merged", tone: "good" },
  merged_but_open: { label: "Merged, still open", tone: "warn" },
  resolved: STATUSES.resolved,
  in_pull_request: OUTCOMES.pr_created,
  on_branch: OUTCOMES.branch_created,
  accepted: { label: "Accepted", tone: "accent" },
  awaiting_review: { label: "Awaiting review", tone: "warn" },
  in_progress: STATUSES.in_progress,
  open: STATUSES.pending,
  closed_unmerged: { label: "Closed unmerged", tone: "muted" },
  dismissed: STATUSES.dismissed,
  removed: { label: "Removed", tone: "muted" },
};

export const STATES: Record<Schema["State"], Label> = {
  running: { label: "Running", tone: "accent" },
  pausing: { label: "Pausing", tone: "warn" },
  stopping: { label: "Stopping", tone: "warn" },
  paused: { label: "Paused", tone: "warn" },
  stopped: { label: "Stopped", tone: "muted" },
  done: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  interrupted: { label: "Interrupted", tone: "bad" },
};

export const TYPES: Record<Schema["RemediationType"], { label: string; icon: LucideIcon }> = {
  code_fix: { label: "Code fix", icon: Code },
  dependency_update: { label: "Dependency", icon: Package },
  config_change: { label: "Configuration", icon: SlidersHorizontal },
  secret_rotation: { label: "Secret", icon: KeyRound },
  infrastructure: { label: "Infrastructure", icon: Server },
};

/** In order. The colours are for areas. Only the phase that waits for a person is warm. */
export const PHASES: Record<Phase, { label: string; colour: string }> = {
  cloning_repo: { label: "Cloning", colour: "var(--info-fill)" },
  exploring_codebase: { label: "Reading", colour: "light-dark(#8fc1f5, #7db4ee)" },
  implementing_fix: { label: "Fixing", colour: "var(--accent-fill)" },
  awaiting_approval: { label: "Needs you", colour: "var(--medium-fill)" },
  verifying_fix: { label: "Checking", colour: "light-dark(#17a9bd, #2bb8cc)" },
  checked: { label: "Checked", colour: "light-dark(#b5e2c4, #2d5540)" },
  creating_pr: { label: "Publishing", colour: "light-dark(#1a7f42, #3fb56d)" },
};

/** What a campaign does with its changes, and whose approval they get. */
export const MODES: Record<Schema["Mode"], { label: string; approval: string }> = {
  dry_run: { label: "Dry run", approval: "None: a dry run" },
  review: { label: "Review before publishing", approval: "Before publishing" },
  each_edit: { label: "Asks about each edit", approval: "Each edit" },
  publish: { label: "Publishes at once", approval: "None" },
  publish_accepted: { label: "Publishes accepted changes", approval: "Given in review" },
};
