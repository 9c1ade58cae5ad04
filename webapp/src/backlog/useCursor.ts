// Which rows are drawn, and the one that the keyboard is on.

import { defaultRangeExtractor, type Range, useWindowVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";
import { useProjectId } from "../api/project";
import { forgetPlace, keepPlace, keptPlace } from "./place";

export const ROW_HEIGHT = 56;

export function useCursor(total: number) {
  const projectId = useProjectId();
  const body = useRef<HTMLTableSectionElement>(null);
  const [top, setTop] = useState(0);
  const [place] = useState(() => {
    const kept = keptPlace(projectId);
    return kept?.search === window.location.search ? kept : null;
  });
  const [wanted, setWanted] = useState({ index: place?.index ?? 0, isDue: false });
  const index = Math.min(wanted.index, total - 1);

  const virtualizer = useWindowVirtualizer({
    count: total,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
    scrollMargin: top,
    // The cursor's row stays when it is scrolled away, or the focus would be lost with it.
    rangeExtractor: useCallback(
      (range: Range) =>
        [...new Set([...defaultRangeExtractor(range), index])].sort((a, b) => a - b),
      [index],
    ),
  });

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() =>
      setTop(Math.round((body.current?.getBoundingClientRect().top ?? 0) + window.scrollY)),
    );
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);

  useEffect(() => {
    forgetPlace(projectId);
    if (!place) return;
    // A frame later, as the shell first scrolls every new view to its top.
    const frame = requestAnimationFrame(() => {
      window.scrollTo(0, place.scrollY);
      setWanted({ index: place.index, isDue: true });
    });
    return () => cancelAnimationFrame(frame);
  }, [projectId, place]);

  const row = () => body.current?.querySelector(`[aria-rowindex="${index + 2}"]`);

  // After every render, since the row may still be on its way.
  useLayoutEffect(() => {
    const link = wanted.isDue && row()?.querySelector("a");
    if (!link) return;
    link.focus({ preventScroll: true });
    row()?.scrollIntoView({ block: "nearest" });
    setWanted({ index, isDue: false });
  });

  const hasFocus = () => wanted.isDue || Boolean(body.current?.contains(document.activeElement));

  return {
    body,
    index,
    indexes: virtualizer.getVirtualIndexes(),
    hasFocus,
    /** Where the cursor is out of sight, the first step only brings it to the first row in view. */
    move(step: number) {
      const { startIndex = 0, endIndex = 0 } = virtualizer.range ?? {};
      const isInView = wanted.isDue || (index >= startIndex && index <= endIndex);
      const first = startIndex && startIndex + 1; // the head of the table covers one
      const to = isInView ? index + (hasFocus() ? step : 0) : first;
      setWanted({ index: Math.max(0, Math.min(to, total - 1)), isDue: true });
    },
    follow: (to: number) => setWanted({ index: to, isDue: false }),
    leave: (from: number) =>
      keepPlace(projectId, { search: location.search, scrollY: window.scrollY, index: from }),
  };
}
