// Values that change with time.

import { useEffect, useState } from "react";
import { ago } from "./words";

const TICK_MS = 15_000;

/** The time, anew every so many milliseconds, or standing still with `false`. */
export function useNow(every: number | false) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!every) return;
    const timer = setInterval(() => setNow(Date.now()), every);
    return () => clearInterval(timer);
  }, [every]);
  return now;
}

/** The last `value` that stayed the same for so many milliseconds. */
export function useSettled<T>(value: T, after: number) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(setSettled, after, value);
    return () => clearTimeout(timer);
  }, [value, after]);
  return settled;
}

/** How long ago, with the exact time on hover. */
export function Time({ at }: { at: string | number }) {
  const now = useNow(TICK_MS);
  const date = new Date(at);
  return (
    <time
      dateTime={date.toISOString()}
      title={date.toLocaleString(undefined, { timeZoneName: "short" })}
    >
      {ago(date.getTime(), now)}
    </time>
  );
}
