// The backlog's history as evenly spaced columns that end today.

import type { Schema } from "../api/client";

export const DAY_MS = 86_400_000;
const FEWEST = 30;
const MOST = 90;

export interface Column {
  date: string;
  /** Null before the history starts: nothing is known of that day, which is not zero. */
  open: Record<string, number> | null;
}

export function isoDay(time: number) {
  return new Date(time).toISOString().slice(0, 10);
}

/** `days` has the oldest first, and leaves out those on which nothing changed. */
export function columns(days: Schema["Day"][], now: number): Column[] {
  const times = days.map(({ date }) => Date.parse(date));
  const end = Math.max(Date.parse(isoDay(now)), times.at(-1) ?? 0);
  const span = (end - (times[0] ?? end)) / DAY_MS + 1;
  const step = Math.ceil(span / MOST);
  const length = Math.max(FEWEST, Math.ceil(span / step));
  return Array.from({ length }, (_, index) => {
    const date = isoDay(end - (length - 1 - index) * step * DAY_MS);
    return { date, open: days.findLast((day) => day.date <= date)?.openBySeverity ?? null };
  });
}

export function sum(counts: Record<string, number> | null, keys: readonly string[]) {
  return keys.reduce((total, key) => total + (counts?.[key] ?? 0), 0);
}

/** A round top for an axis, whose half is a whole number too. */
export function ceiling(highest: number) {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(highest / 4)));
  return Math.max(1, Math.ceil(highest / 2 / unit)) * 2 * unit;
}
