// What a person types and sends to a session. Only the log can say that it arrived.

import { createContext, use, useCallback, useEffect, useState } from "react";
import { useProjectId } from "../api/project";

const ANSWER_MS = 10_000;

interface Channel {
  /** Names the campaign and the remediation. */
  session: string;
  send: (type: string, payload?: object) => void;
  refusal: string | null;
}

export const SessionChannel = createContext<Channel>({ session: "", send() {}, refusal: null });

/** It is busy from `submit` until it is refused, `settle` is called, or the answer is overdue. */
export function useMessage() {
  const { send, refusal } = use(SessionChannel);
  const [state, setState] = useState({ isBusy: false, failure: "" });

  useEffect(() => {
    if (!state.isBusy) return;
    const failure = refusal
      ? `That did not go through. ${refusal}`
      : "The server has not confirmed this, so it may not have arrived.";
    const timer = setTimeout(() => setState({ isBusy: false, failure }), refusal ? 0 : ANSWER_MS);
    return () => clearTimeout(timer);
  }, [state.isBusy, refusal]);

  function submit(type: string, payload?: object) {
    send(type, payload);
    setState({ isBusy: true, failure: "" });
  }

  const settle = useCallback(() => setState({ isBusy: false, failure: "" }), []);
  return { ...state, submit, settle };
}

/** Text that outlives a reload of the tab. */
export function useStoredText(name: string) {
  const key = `${useProjectId()}/${use(SessionChannel).session}/${name}`;
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  const write = useCallback(
    (written: string) => {
      setText(written);
      if (written) sessionStorage.setItem(key, written);
      else sessionStorage.removeItem(key);
    },
    [key],
  );
  return [text, write] as const;
}

export const MAX_MESSAGE_CHARS = 10_000;
