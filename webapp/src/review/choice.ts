// Which change is on show. The address holds it, so that a reload or a link finds it again.

import { useCallback, useEffect, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import type { Row } from "./queue";

/** A change that the reader `decided` gives way to the next. One that left otherwise stays. */
export function useChoice(rows: Row[], decided: string[]) {
  const [, navigate] = useLocation();
  const asked = useSearchParams()[0].get("id");
  const found = rows.findIndex((row) => row.remediationId === asked);
  const [place, setPlace] = useState(0);
  if (found >= 0 && found !== place) setPlace(found);

  const stays = asked && (found >= 0 || !decided.includes(asked));
  const id = stays ? asked : (rows[place] ?? rows.at(-1))?.remediationId;
  const index = rows.findIndex((row) => row.remediationId === id);

  const choose = useCallback(
    (change?: string) =>
      navigate(change ? `/review?${new URLSearchParams({ id: change })}` : "/review", {
        replace: true,
      }),
    [navigate],
  );
  useEffect(() => {
    if (id !== (asked ?? undefined)) choose(id);
  }, [id, asked, choose]);

  const next = index < 0 ? (rows[place] ?? rows.at(-1)) : rows[index + 1];
  const previous = index < 0 ? (rows[place - 1] ?? next) : rows[index - 1];
  return { id, index, next, previous, choose };
}
