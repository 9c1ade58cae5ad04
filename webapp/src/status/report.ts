// The status report's figures in words, and the backlog's filters that give each of them.

import type { Schema } from "../api/client";
import { EVERY_STATUS } from "../backlog/filters";
import { count } from "../ui/words";

export const AGES = {
  under_7_days: { label: "Under 7 days", of: { newerThan: "7d" } },
  "7_to_30_days": { label: "7 to 30", of: { olderThan: "7d", newerThan: "30d" } },
  "30_to_90_days": { label: "30 to 90", of: { olderThan: "30d", newerThan: "90d" } },
  over_90_days: { label: "Over 90", of: { olderThan: "90d" } },
};

export type Report = Schema["StatusReport"];
export type Search = Record<string, string | string[]>;

export function changes(since: string) {
  return {
    new: { newerThan: since, status: EVERY_STATUS },
    reopened: { reopenedSince: since },
    resolved: { resolvedSince: since, status: "resolved" },
    dismissed: { dismissedSince: since, status: ["dismissed", "resolved"] },
  };
}

export function span(days: number | null) {
  if (days === null) return "–";
  if (days >= 2) return count(Math.floor(days), "day");
  return days * 24 >= 1 ? count(Math.floor(days * 24), "hour") : "under 1 hour";
}
