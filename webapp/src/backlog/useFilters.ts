import { useMemo } from "react";
import { useLocation, useSearch } from "wouter";
import { type Filters, readFilters, writeFilters } from "./filters";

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
