// One campaign: how far it has come, what each session is doing, and how to steer it.

import { useSearchParams } from "wouter";
import type { Schema } from "../api/client";
import { useServer } from "../api/project";
import { sentence } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { MODES, STATES } from "../ui/labels";
import { ExternalLink, Page } from "../ui/Page";
import { Loaded, Notice, Refusal } from "../ui/States";
import { Time } from "../ui/Time";
import { count } from "../ui/words";
import styles from "./Campaign.module.css";
import { Figures } from "./Figures";
import { type Counts, type Filter, groupOf, isSkippedEarly, ORDER, tally } from "./groups";
import { Outcomes } from "./Outcomes";
import { useProgress } from "./progress";
import { Merges, Report, Standing } from "./Results";
import { Sessions } from "./Sessions";
import { Steering } from "./Steering";
import { type Timeline, useTimeline } from "./timeline";

export function CampaignView({ id }: { id: string }) {
  return <Loaded query={useTimeline(id)}>{(line) => <Campaign line={line} />}</Loaded>;
}

function Campaign({ line }: { line: Timeline }) {
  const { facts } = line;
  const dashboard = useServer().data?.dashboardUrl;
  const [filter, setFilter] = useFilter();
  const progress = useProgress(facts);
  const now = progress.data?.now ?? {};
  const sessions = [...line.sessions.values()];
  const { counts, reasons } = tally(sessions);
  const shown = sessions
    .filter((it) => !filter.group || groupOf(it) === filter.group)
    .filter((it) => !filter.reason || it.fix?.reason === filter.reason)
    .sort((a, b) => Number(isSkippedEarly(a)) - Number(isSkippedEarly(b)));

  const about = (
    <>
      <Badge {...STATES[facts.state]} />
      <span>
        {MODES[facts.mode].label} · started <Time at={facts.createdAt} /> by {facts.startedBy}
        {dashboard && (
          <>
            {" · "}
            <ExternalLink href={dashboard}>Ray dashboard</ExternalLink>
          </>
        )}
      </span>
    </>
  );
  return (
    <Page
      title={`Campaign ${facts.campaignId}`}
      back={{ href: "/campaigns", label: "Campaigns" }}
      about={about}
      actions={
        <Steering
          line={line}
          progress={progress.isPlaceholderData ? undefined : progress.data}
          onResumed={() => setFilter({})}
        />
      }
    >
      <Refusal error={progress.error} />
      <Notices line={line} counts={counts} onFilter={setFilter} />
      <Figures line={line} sessions={sessions} counts={counts} />
      <div className={styles.columns}>
        <Sessions line={line} shown={shown} now={now} filter={filter} onFilter={setFilter} />
        <div className="stack">
          <Standing now={now} />
          <Outcomes counts={counts} reasons={reasons} filter={filter} onFilter={setFilter} />
          <Merges merges={[...line.merges.values()]} />
          <Report campaignId={facts.campaignId} />
        </div>
      </div>
    </Page>
  );
}

/** It is in the address, so it is still there on the way back from a session. */
function useFilter(): [Filter, (filter: Filter) => void] {
  const [search, setSearch] = useSearchParams();
  const group = ORDER.find((one) => one === search.get("show"));
  return [
    { group, reason: (group && search.get("reason")) || undefined },
    ({ group, reason }) =>
      setSearch({ ...(group && { show: group }), ...(reason && { reason }) }, { replace: true }),
  ];
}

type Words = [tone: "accent" | "warn" | "bad", next: string];

const NOTICES: Partial<Record<Schema["State"], Words>> = {
  pausing: ["warn", "No new session starts. Those at work finish first."],
  paused: ["warn", "Resume takes up what is left."],
  stopping: ["warn", "Sessions at work are being cut off."],
  stopped: ["accent", "What had finished is kept."],
  failed: ["bad", "The campaign failed. What had finished is kept."],
  interrupted: ["bad", "The campaign was interrupted. Resume takes up what is left."],
};

interface NoticesProps {
  line: Timeline;
  counts: Counts;
  onFilter: (filter: Filter) => void;
}

/** Why a campaign is not simply running, and what it needs from a person. */
function Notices({ line, counts, onFilter }: NoticesProps) {
  const { state, reason } = line.facts;
  const [tone, next] = NOTICES[state] ?? [];
  return (
    <>
      {tone && (
        <Notice tone={tone}>
          {reason && <b>{sentence(reason.replace(/\.$/, ""))}. </b>}
          {next}
        </Notice>
      )}
      {line.wait && <Notice tone="accent">Waiting for {line.wait}.</Notice>}
      {counts.waiting && (
        <Notice tone="warn">
          {count(counts.waiting, "session waits", "sessions wait")} for your word on an edit.{" "}
          <button
            type="button"
            className={styles.inline}
            onClick={() => onFilter({ group: "waiting" })}
          >
            Show {counts.waiting === 1 ? "it" : "them"}
          </button>
        </Notice>
      )}
    </>
  );
}
