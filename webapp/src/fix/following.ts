// Keeps the end of a growing page in view, unless the reader has left it.

import { useEffect, useLayoutEffect, useRef, useState } from "react";

const SLACK_PX = 48;

/** When it is no longer live, a reader who followed is taken to the top, where the ending is. */
export function useFollowing(isLive: boolean, content: unknown) {
  const [isFollowing, setIsFollowing] = useState(true);
  const followed = useRef<unknown>(null);

  useEffect(() => {
    let lastY = scrollY;
    const listening = new AbortController();
    function onScroll() {
      if (isAtEnd() || scrollY < lastY) setIsFollowing(isAtEnd());
      lastY = scrollY;
    }
    // What the reader has just unfolded must not be scrolled away.
    function onClick({ target }: MouseEvent) {
      if (!(target as Element).closest("[aria-expanded], summary")) return;
      requestAnimationFrame(() => setIsFollowing(isAtEnd()));
    }
    addEventListener("scroll", onScroll, { signal: listening.signal });
    addEventListener("click", onClick, { signal: listening.signal });
    return () => listening.abort();
  }, []);

  useLayoutEffect(() => {
    if (isFollowing && isLive && followed.current !== content) toEnd();
    if (isFollowing && !isLive && followed.current) scrollTo(0, 0);
    followed.current = isLive ? content : null;
  }, [isFollowing, isLive, content]);

  return isFollowing;
}

export function toEnd() {
  scrollTo(0, document.documentElement.scrollHeight);
}

function isAtEnd() {
  return scrollY + innerHeight >= document.documentElement.scrollHeight - SLACK_PX;
}
