// Whether the server answers. While it does not, queries rest and its health is asked for.

import { onlineManager } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";

export const RETRY_MS = 1000;

// The browser's own word is about the internet, which a server on this machine does not need.
onlineManager.setEventListener(() => undefined);

export function reportUnreachable() {
  if (!onlineManager.isOnline()) return;
  onlineManager.setOnline(false);
  setTimeout(probe, RETRY_MS);
}

export function useIsConnected() {
  return useSyncExternalStore(subscribe, () => onlineManager.isOnline());
}

function subscribe(listener: () => void) {
  return onlineManager.subscribe(listener);
}

async function probe() {
  const answer = await fetch("/health").catch(() => null);
  if (answer?.ok) onlineManager.setOnline(true);
  else setTimeout(probe, RETRY_MS);
}
