// A word in a coloured outline.

import type { ReactNode } from "react";
import type { Schema } from "../api/client";
import styles from "./Badge.module.css";
import { STATUSES, TIERS, type Tone } from "./labels";
import { capitalised } from "./words";

export function Badge({ tone = "muted", label }: { tone?: Tone; label: ReactNode }) {
  return (
    <span className={styles.badge} style={{ color: `var(--${tone})` }}>
      {label}
    </span>
  );
}

export function TierBadge({ tier }: { tier: Schema["Tier"] }) {
  return <Badge {...TIERS[tier]} />;
}

export function SeverityBadge({ severity }: { severity: Schema["Severity"] }) {
  return <Badge tone={severity} label={capitalised(severity)} />;
}

export function StatusBadge({ status }: { status: Schema["Status"] }) {
  return <Badge {...STATUSES[status]} />;
}
