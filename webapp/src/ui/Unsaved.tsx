// Asks before a view with unsaved changes is left.

import { type ReactNode, useCallback, useEffect, useState } from "react";
import { type AroundNavHandler, Router } from "wouter";
import { Dialog } from "./Dialog";

let unsavedForms = 0;

export function useUnsaved(isUnsaved: boolean) {
  useEffect(() => {
    if (!isUnsaved) return;
    const warn = (event: Event) => event.preventDefault();
    unsavedForms += 1;
    window.addEventListener("beforeunload", warn);
    return () => {
      unsavedForms -= 1;
      window.removeEventListener("beforeunload", warn);
    };
  }, [isUnsaved]);
}

/** The browser asks by itself before a page load, and this before the app's own links. */
export function GuardedRouter({ children }: { children: ReactNode }) {
  const [held, setHeld] = useState<{ goOn: () => void }>();
  const guard = useCallback<AroundNavHandler>((navigate, to, options) => {
    const goOn = () => navigate(to, options);
    const isLeaving = to.split("?")[0] !== location.pathname;
    if (unsavedForms && isLeaving) setHeld({ goOn });
    else goOn();
  }, []);
  function leave() {
    setHeld(undefined);
    held?.goOn();
  }
  return (
    <Router aroundNav={guard}>
      {children}
      {held && (
        <Dialog
          title="Leave without saving?"
          confirm="Discard and leave"
          look="danger"
          action={{ mutate: leave }}
          onClose={() => setHeld(undefined)}
        >
          <p>What you changed here has not been saved.</p>
        </Dialog>
      )}
    </Router>
  );
}
