// A campaign's log, from its first event and then live, folded into whatever a view needs.

import { useCallback, useEffect, useRef, useState } from "react";
import { cache } from "./cache";
import type { Schema } from "./client";
import { useProjectId } from "./project";
import { type Follower, follow, type Message } from "./socket";

/** `at` is in milliseconds since the epoch. */
export type Entry = Schema["Event"] & { number: number; at: number };

export interface CampaignLog<State> {
  state: State;
  isLoading: boolean;
  /** The campaign is not running, and all of its log has been read. */
  isIdle: boolean;
  /** Why the server refused what was last sent. */
  refusal: string | null;
  send: Follower["send"];
}

/**
 * `fold` and `start` must keep their identity: define them outside the component, or memoise.
 * With `remediationId`, the events of other fixes are left out.
 */
export function useCampaignLog<State>(
  campaignId: string,
  fold: (state: State, entries: Entry[]) => State,
  start: State,
  remediationId?: string,
): CampaignLog<State> {
  const projectId = useProjectId();
  const follower = useRef<Follower>(null);
  const [log, setLog] = useState(() => unread(start));

  useEffect(() => {
    setLog(unread(start));
    const init = { project_id: projectId, campaign_id: campaignId, remediation_id: remediationId };
    const following = follow("/ws/cypherfix-campaign", init, (batch) => {
      const entries = batch.flatMap(toEntry);
      const last = batch.findLast(({ type, number }) => number || type === "idle");
      const refused = batch.findLast(({ type }) => type === "error");
      const isBack = batch.some(({ type }) => type === "connected");
      setLog((before) => ({
        state: entries.length ? fold(before.state, entries) : before.state,
        isLoading: false,
        isIdle: last ? last.type === "idle" : before.isIdle,
        refusal: refused ? String(refused.payload.message) : isBack ? null : before.refusal,
      }));
      if (last?.type === "idle") void cache.invalidateQueries({ queryKey: [projectId] });
    });
    follower.current = following;
    return following.close;
  }, [projectId, campaignId, remediationId, fold, start]);

  const send = useCallback((type: string, payload?: object) => {
    const isSent = follower.current?.send(type, payload) ?? false;
    setLog((before) => ({ ...before, refusal: isSent ? null : "Not sent: no connection." }));
    return isSent;
  }, []);

  return { ...log, send };
}

function unread<State>(state: State): Omit<CampaignLog<State>, "send"> {
  return { state, isLoading: true, isIdle: false, refusal: null };
}

function toEntry({ type, payload, number, at }: Message): Entry[] {
  return number && at ? [{ ...payload, type, number, at: Date.parse(at) } as Entry] : [];
}
