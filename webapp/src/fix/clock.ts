import { useEffect, useState } from "react";

/** The time, to the second, for as long as it ticks. */
export function useNow(isTicking = true) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!isTicking) return;
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [isTicking]);
  return now;
}
