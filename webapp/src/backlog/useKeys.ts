import { useEffect, useEffectEvent } from "react";

const TAKES_KEYS = "input:not([type=checkbox]), textarea, select, dialog, [data-open-menu]";

/** Shortcuts for the whole page, by `KeyboardEvent.key`. They rest in fields, dialogs and menus. */
export function useKeys(actions: Record<string, ((event: KeyboardEvent) => void) | undefined>) {
  const hear = useEffectEvent((event: KeyboardEvent) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof Element && event.target.closest(TAKES_KEYS)) return;
    event.preventDefault();
    action(event);
  });
  useEffect(() => {
    document.addEventListener("keydown", hear);
    return () => document.removeEventListener("keydown", hear);
  }, []);
}
