// Single keys as commands.

import { useEffect, useEffectEvent } from "react";

/** A key does nothing while typing, in a dialog, with a modifier, or when it is held down. */
export function useKeys(commands: Record<string, () => void>) {
  const hear = useEffectEvent((event: KeyboardEvent) => {
    const command = commands[event.key];
    const isModified = event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;
    if (!command || isModified || event.repeat) return;
    if (document.querySelector("dialog[open], :is(input, select, textarea):focus")) return;
    event.preventDefault();
    command();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => hear(event);
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, []);
}
