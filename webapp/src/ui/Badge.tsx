// Severities, statuses, outcomes and types, each with one name and one colour everywhere.

import { Code, KeyRound, type LucideIcon, Package, Server, SlidersHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import type { Schema } from "../api/client";
import styles from "./Badge.module.css";
import { capitalised } from "./words";

export type Tone = Schema["Severity"] | "accent" | "good" | "warn" | "bad" | "muted";
type Labels<Key extends string> = Record<Key, { label: string; tone: Tone }>;

export const SEVERITIES = ["critical", "high", "medium", "low", "info"] as const;

export const STATUSES: Labels<Schema["Status"]> = {
  pending: { label: "Open", tone: "muted" },
  in_progress: { label: "Fixing", tone: "accent" },
  code_review: { label: "Fix ready", tone: "warn" },
  pr_created: { label: "Pull request", tone: "good" },
  no_fix: { label: "No fix", tone: "muted" },
  resolved: { label: "Resolved", tone: "good" },
  dismissed: { label: "Dismissed", tone: "muted" },
};

export const OUTCOMES: Labels<Schema["Outcome"]> = {
  pr_created: { label: "Pull request", tone: "good" },
  branch_created: { label: "Branch", tone: "good" },
  awaiting_review: { label: "Awaiting review", tone: "warn" },
  no_fix: { label: "No fix", tone: "muted" },
  skipped: { label: "Skipped", tone: "muted" },
  failed: { label: "Failed", tone: "bad" },
  stopped: { label: "Stopped", tone: "muted" },
};

export const STATES: Labels<Schema["State"]> = {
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

export function isLive(state: Schema["State"]) {
  return state === "running" || state === "pausing" || state === "stopping";
}

export function Badge({ tone = "muted", label }: { tone?: Tone; label: ReactNode }) {
  return (
    <span className={styles.badge} style={{ color: `var(--${tone})` }}>
      {label}
    </span>
  );
}

export function SeverityBadge({ severity }: { severity: Schema["Severity"] }) {
  return <Badge tone={severity} label={capitalised(severity)} />;
}

export function StatusBadge({ status }: { status: Schema["Status"] }) {
  return <Badge {...STATUSES[status]} />;
}

export function TypeIcon({ type }: { type: Schema["RemediationType"] }) {
  const { icon: Icon, label } = TYPES[type];
  return <Icon className="muted" role="img" aria-label={label} />;
}
