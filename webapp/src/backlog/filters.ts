// What the table shows, as its address holds it and as the API takes it.

import { useMemo } from "react";
import { useLocation, useSearch } from "wouter";
import type { Schema } from "../api/client";
import { isClosed } from "../api/states";
import { SEVERITIES, STATUSES, TIERS, TYPES } from "../ui/labels";

export const MAX_SEARCH = 200;
export const EVERY_STATUS = Object.keys(STATUSES) as Schema["Status"][];
export const EVERY_TIER = Object.keys(TIERS) as Schema["Tier"][];
export const EVERY_TYPE = Object.keys(TYPES) as Schema["RemediationType"][];

const SORTS = [
  "tier",
  "score",
  "severity",
  "remediationType",
  "title",
  "targetRepo",
  "status",
] as const;

export type Sort = (typeof SORTS)[number];

export interface Filters {
  q: string;
  tier: Schema["Tier"][];
  severity: Schema["Severity"][];
  /** None means those that are not closed. */
  status: Schema["Status"][];
  type: Schema["RemediationType"][];
  /** "" is for those tied to none. */
  repository: string[];
  owner: string[];
  // These have no menu, and come from links.
  rule: string[];
  path: string[];
  scanner: string[];
  olderThan?: string;
  newerThan?: string;
  resolvedSince?: string;
  dismissedSince?: string;
  reopenedSince?: string;
  sort: Sort;
  order: "asc" | "desc";
}

export const UNFILTERED = {
  q: "",
  tier: [],
  severity: [],
  status: [],
  type: [],
  repository: [],
  owner: [],
  rule: [],
  path: [],
  scanner: [],
  olderThan: undefined,
  newerThan: undefined,
  resolvedSince: undefined,
  dismissedSince: undefined,
  reopenedSince: undefined,
};

/** A choice that no menu has is passed over. The server judges the other values. */
export function readFilters(search: string): Filters {
  const given = new URLSearchParams(search);
  const among = <T extends string>(name: string, known: readonly T[]) =>
    known.filter((value) => given.has(name, value));
  const all = (name: string) => [...new Set(given.getAll(name))];
  const sort = among("sort", SORTS)[0] ?? "tier";
  return {
    q: (given.get("q") ?? "").slice(0, MAX_SEARCH),
    tier: among("tier", EVERY_TIER),
    severity: among("severity", SEVERITIES),
    status: among("status", EVERY_STATUS),
    type: among("type", EVERY_TYPE),
    repository: all("repository"),
    owner: all("owner"),
    rule: all("rule"),
    path: all("path"),
    scanner: all("scanner"),
    olderThan: given.get("olderThan") ?? undefined,
    newerThan: given.get("newerThan") ?? undefined,
    resolvedSince: given.get("resolvedSince") ?? undefined,
    dismissedSince: given.get("dismissedSince") ?? undefined,
    reopenedSince: given.get("reopenedSince") ?? undefined,
    sort,
    order: among("order", ["asc", "desc"] as const)[0] ?? usualOrder(sort),
  };
}

/** Defaults are left out. */
export function writeFilters({ q, sort, order, ...lists }: Filters) {
  return toSearch({
    q: q || [],
    ...lists,
    sort: sort === "tier" ? [] : sort,
    order: order === usualOrder(sort) ? [] : order,
  });
}

/** The same for every order of the same rows, and empty where nothing is filtered. */
export function filterKey(filters: Filters) {
  return writeFilters({ ...filters, sort: "tier", order: "asc" });
}

export function toQuery(filters: Filters): Filters {
  const open = EVERY_STATUS.filter((status) => !isClosed(status));
  return { ...filters, status: filters.status.length ? filters.status : open };
}

export function toSearch(fields: Record<string, string | string[] | undefined>) {
  const pairs = Object.entries(fields).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export function sortedBy(filters: Filters, sort: Sort): Pick<Filters, "sort" | "order"> {
  if (sort !== filters.sort) return { sort, order: usualOrder(sort) };
  return { sort, order: filters.order === "asc" ? "desc" : "asc" };
}

export function toggled<T>(values: readonly T[], value: T) {
  return values.includes(value) ? values.filter((one) => one !== value) : [...values, value];
}

function usualOrder(sort: Sort) {
  return sort === "score" ? "desc" : "asc";
}

export type Change = (changes: Partial<Filters>, options?: { replace: boolean }) => void;

export function useFilters(): [Filters, Change] {
  const [, navigate] = useLocation();
  useSearch(); // only to hear of changes: what it returns is decoded once too often
  const { search } = window.location;
  return [
    useMemo(() => readFilters(search), [search]),
    (changes, options) => {
      const filters = { ...readFilters(window.location.search), ...changes };
      navigate(`/${writeFilters(filters)}`, options);
    },
  ];
}
