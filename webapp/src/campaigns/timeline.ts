// A campaign's log, folded into what each session did when. Times are milliseconds of work:
// the clock stands while the campaign does.

import { useQuery } from "@tanstack/react-query";
import { api, body, type EventOf, type Phase, type Schema } from "../api/client";
import { POLL_MS, useProjectId } from "../api/project";
import { isLive } from "../api/states";

export type Merge = EventOf<"merge_tried">;

export interface Span {
  phase: Phase;
  from: number;
  /** Absent while it lasts. */
  to?: number;
}

/** It keeps its identity until something happens to it. */
export interface Session {
  id: string;
  subject?: Schema["Subject"];
  spans: Span[];
  /** What it is waiting for, such as "a build slot". */
  wait?: string;
  fix?: EventOf<"fix_ended">["fix"];
}

export interface Timeline {
  facts: Omit<Schema["Timeline"], "events" | "remediations" | "spent">;
  sessions: Map<string, Session>;
  merges: Map<string, Merge>;
  /** What the campaign itself is waiting for. */
  wait?: string;
  /** When it was taken up again. */
  resumptions: number[];
  costUsd: number;
  tokens: number;
  now: number;
  /** The time of the last event. */
  reached: number;
  /** The moment that would be time 0 had it never rested. Absent while it rests. */
  origin?: number;
}

const LIVE_MS = 1000;
const START = { resumptions: [], costUsd: 0, tokens: 0, now: 0, reached: 0 };

export function fold(before: Timeline | undefined, news: Schema["Timeline"]): Timeline {
  const { events, remediations, spent, ...facts } = news;
  const line: Timeline = {
    ...(before ?? START),
    facts,
    sessions: new Map(before?.sessions),
    merges: new Map(before?.merges),
  };
  line.costUsd += spent.costUsd;
  line.tokens += spent.inputTokens + spent.outputTokens;
  for (const subject of remediations) change(line, subject.id, (it) => ({ ...it, subject }));
  for (const { event, at } of events) apply(line, event, Date.parse(at));
  if (!isLive(facts.state)) stopClock(line);
  const running = line.origin === undefined ? 0 : Date.parse(facts.now) - line.origin;
  line.now = Math.max(line.reached, running);
  return line;
}

export function phaseOf({ spans }: Session) {
  const last = spans.at(-1);
  return last?.to === undefined ? last?.phase : undefined;
}

function apply(line: Timeline, event: Schema["Event"], moment: number) {
  if (event.type === "waiting") return noteWait(line, event);
  if (event.type === "campaign_started") stopClock(line); // one that crashed logged no end
  line.origin ??= moment - line.reached;
  const at = Math.max(line.reached, moment - line.origin);
  line.reached = at;
  switch (event.type) {
    case "campaign_started":
      if (at > (line.resumptions.at(-1) ?? 0)) line.resumptions = [...line.resumptions, at];
      for (const id of event.remediation_ids) change(line, id, (it) => ({ ...it, fix: undefined }));
      break;
    case "phase_entered":
      change(line, event.remediation_id, (it) => entered(it, event.phase, at));
      break;
    case "fix_ended":
      change(line, event.fix.remediation_id, (it) => ({ ...ended(it, at), fix: event.fix }));
      break;
    case "merge_tried":
      line.merges.set(event.repository, event);
      break;
    case "campaign_ended":
      stopClock(line);
  }
}

function noteWait(line: Timeline, { remediation_id: id, what }: EventOf<"waiting">) {
  const wait = what || undefined;
  if (id) change(line, id, (it) => ({ ...it, wait }));
  else line.wait = wait;
}

function stopClock(line: Timeline) {
  for (const id of line.sessions.keys()) change(line, id, (it) => ended(it, line.reached));
  line.wait = undefined;
  line.origin = undefined;
}

function change({ sessions }: Timeline, id: string, how: (session: Session) => Session) {
  sessions.set(id, how(sessions.get(id) ?? { id, spans: [] }));
}

function entered(session: Session, phase: Phase, from: number): Session {
  if (phaseOf(session) === phase) return session;
  return { ...session, spans: [...closed(session, from).spans, { phase, from }] };
}

function ended(session: Session, at: number): Session {
  return closed(session.wait ? { ...session, wait: undefined } : session, at);
}

function closed(session: Session, to: number): Session {
  const last = session.spans.at(-1);
  if (!last || last.to !== undefined) return session;
  return { ...session, spans: session.spans.with(-1, { ...last, to }) };
}

/**
 * One campaign, kept up to date. Its socket would also bring every word that a model streams,
 * and bring it all again at each visit, so this asks for the outline of what is new.
 */
export function useTimeline(id: string) {
  const projectId = useProjectId();
  return useQuery<Timeline>({
    queryKey: [projectId, "timeline", id],
    async queryFn({ client, queryKey, signal }) {
      const before = client.getQueryData<Timeline>(queryKey);
      const params = { path: { projectId, id }, query: { after: before?.facts.last } };
      const path = "/api/projects/{projectId}/campaigns/{id}/timeline";
      return fold(before, await body(api.GET(path, { params, signal })));
    },
    structuralSharing: false,
    refetchInterval({ state: { data } }) {
      if (!data || data.facts.state === "done") return false;
      return isLive(data.facts.state) ? LIVE_MS : POLL_MS;
    },
  });
}
