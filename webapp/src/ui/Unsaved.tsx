// Asks before a view with unsaved changes is left.

import { type ReactNode, useCallback, useEffect, useLayoutEffect, useState } from "react";
import { type AroundNavHandler, Router } from "wouter";
import { Dialog } from "./Dialog";

let unsavedForms = 0;
let formsAddress = new URL(location.href);

export function useUnsaved(isUnsaved: boolean) {
  useEffect(() => {
    if (!isUnsaved) return;
    const warn = (event: Event) => event.preventDefault();
    unsavedForms += 1;
    formsAddress = new URL(location.href);
    window.addEventListener("beforeunload", warn);
    return () => {
      unsavedForms -= 1;
      window.removeEventListener("beforeunload", warn);
    };
  }, [isUnsaved]);
}

/** The browser asks by itself before a page load, and this before its own links and Back. */
export function GuardedRouter({ children }: { children: ReactNode }) {
  const [held, setHeld] = useState<{ goOn: () => void }>();
  const guard = useCallback<AroundNavHandler>((navigate, to, options) => {
    const goOn = () => navigate(to, options);
    const isLeaving = to.split("?")[0] !== location.pathname;
    if (unsavedForms && isLeaving) setHeld({ goOn });
    else goOn();
  }, []);
  // A step in the history cannot be refused, so it is taken back before the router hears of it.
  useLayoutEffect(() => {
    let isAgreed = false;
    const goOn = () => {
      isAgreed = true;
      history.back();
    };
    const hold = (event: Event) => {
      if (unsavedForms && !isAgreed && location.pathname !== formsAddress.pathname) {
        event.stopImmediatePropagation();
        history.pushState(null, "", formsAddress);
        setHeld({ goOn });
      }
      isAgreed = false;
    };
    window.addEventListener("popstate", hold);
    return () => window.removeEventListener("popstate", hold);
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
