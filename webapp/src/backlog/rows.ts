// Reads the table from the server, a page at a time, and again as fixes change it.

import { keepPreviousData, queryOptions, useQueries, useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { cache } from "../api/cache";
import { api, body, page, type Schema } from "../api/client";
import { POLL_MS, useCounts, useProjectId } from "../api/project";
import { useSettled } from "../ui/Time";
import { type Filters, toQuery } from "./filters";

export type Remediation = Schema["Remediation"];

/** The most ids that the API takes in one request. */
export const MAX_IDS = 10_000;
const PAGE_ROWS = 50;
const SETTLE_MS = 80;

function usePageOptions(filters: Filters) {
  const projectId = useProjectId();
  const isFixing = Boolean(useCounts().data?.byStatus.in_progress);
  return (number: number) => {
    const query = { ...toQuery(filters), projectId, limit: PAGE_ROWS, offset: number * PAGE_ROWS };
    return queryOptions({
      queryKey: [projectId, "backlog", "rows", query],
      queryFn: ({ signal }) => page(api.GET("/api/remediations", { params: { query }, signal })),
      refetchInterval: isFixing && POLL_MS,
    });
  };
}

/** It knows how many rows match, and stays on show until that of new filters is there. */
export function useFirstPage(filters: Filters) {
  return useQuery({ ...usePageOptions(filters)(0), placeholderData: keepPreviousData });
}

/** The rows at these places. Pages that are only scrolled past are not asked for. */
export function useRows(filters: Filters, first: Remediation[], indexes: number[]) {
  const options = usePageOptions(filters);
  const numbers = [...new Set(indexes.map(pageOf))].filter(Boolean);
  const settled = useSettled(numbers.join(), SETTLE_MS).split(",");
  const pages = useQueries({
    queries: numbers.map((one) => ({ ...options(one), enabled: settled.includes(String(one)) })),
  });
  return {
    failed: pages.find(({ error }) => error),
    rowAt(index: number) {
      const rows = pageOf(index) ? pages[numbers.indexOf(pageOf(index))]?.data?.rows : first;
      return rows?.[index % PAGE_ROWS];
    },
  };
}

export function readMatches(projectId: string, filters: Filters, offset = 0, limit = MAX_IDS) {
  const query = { ...toQuery(filters), offset, limit: Math.min(limit, MAX_IDS) };
  const params = { path: { projectId }, query };
  return body(api.GET("/api/projects/{projectId}/matches", { params }));
}

/** The counts are polled anyway, so they tell of what a triage, a fix or a colleague changed. */
export function useRefreshing() {
  const projectId = useProjectId();
  const counts = useCounts().data;
  const seen = useRef(counts);
  useEffect(() => {
    const hasChanged = seen.current && seen.current !== counts;
    seen.current = counts;
    if (hasChanged) void cache.invalidateQueries({ queryKey: [projectId, "backlog"] });
  }, [projectId, counts]);
}

function pageOf(index: number) {
  return Math.floor(index / PAGE_ROWS);
}
