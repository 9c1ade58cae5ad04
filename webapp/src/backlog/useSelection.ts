// The rows that are ticked, which may lie in pages that were never read.

// biome-ignore lint/style/noRestrictedImports: it only reads, and the latest call must count
import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import type { Schema } from "../api/client";
import { useProjectId } from "../api/project";
import type { Filters } from "./filters";
import { MAX_IDS, readMatches } from "./rows";

type Match = Schema["Match"];

export type Selection = ReturnType<typeof useSelection>;

export function useSelection(filters: Filters) {
  const projectId = useProjectId();
  const [chosen, setChosen] = useState<ReadonlyMap<string, Schema["Status"]>>(new Map());
  const anchor = useRef<{ index: number; filters: Filters }>(null);

  function set(matches: Match[], isTicked: boolean) {
    setChosen((before) => {
      const after = new Map(before);
      for (const { id, status } of matches) {
        if (!isTicked) after.delete(id);
        else if (after.size < MAX_IDS) after.set(id, status);
      }
      return after;
    });
  }

  const reading = useMutation({
    mutationFn: ([from, length]: [number, number]) => readMatches(projectId, filters, from, length),
  });

  // Given with the call, the callback is dropped if the selection is cleared meanwhile.
  function read(from: number, length: number, isTicked: boolean) {
    reading.mutate([from, length], { onSuccess: (matches) => set(matches, isTicked) });
  }

  return {
    chosen,
    isReading: reading.isPending,
    error: reading.error,
    /** With `isRange`, the rows back to the one toggled last follow suit. */
    toggle(index: number, isRange: boolean, rowAt: (index: number) => Match | undefined) {
      const row = rowAt(index);
      if (!row) return;
      const other = isRange && anchor.current?.filters === filters ? anchor.current.index : index;
      anchor.current = { index, filters };
      const [from, length] = [Math.min(index, other), Math.abs(index - other) + 1];
      const known = Array.from({ length }, (_, step) => rowAt(from + step) ?? []).flat();
      const isTicked = !chosen.has(row.id);
      set(known, isTicked);
      if (known.length < length) read(from, length, isTicked);
    },
    add: (matches: Match[]) => set(matches, true),
    addAll: () => read(0, MAX_IDS, true),
    clear() {
      anchor.current = null;
      reading.reset();
      setChosen(new Map());
    },
  };
}
