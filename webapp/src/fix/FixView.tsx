// One fix of a campaign, live or as it went.

import { useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { useCampaignLog } from "../api/campaignLog";
import { api, body, type Schema } from "../api/client";
import { POLL_MS, useProjectId } from "../api/project";
import { isLive } from "../api/states";
import { Badge, SeverityBadge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { endingOf, STATES } from "../ui/labels";
import { Page } from "../ui/Page";
import { Empty, Loaded, Loading, Notice } from "../ui/States";
import { repositoryName } from "../ui/words";
import { Activity } from "./Activity";
import { Ending } from "./Ending";
import styles from "./Fix.module.css";
import { SessionChannel } from "./messages";
import { Progress } from "./Progress";
import { Halted, Stop } from "./Steering";
import { EMPTY_STORY, type Story, stillOpen, storyOf } from "./story";

export function FixView({ campaignId, id }: { campaignId: string; id: string }) {
  const projectId = useProjectId();
  const fold = useMemo(() => storyOf(id), [id]);
  const log = useCampaignLog(campaignId, fold, EMPTY_STORY, id);
  const { state: story, isLoading, isIdle, refusal, send } = log;
  const path = { projectId, id: campaignId };
  const query = useQuery({
    queryKey: [projectId, "campaign-of-fix", campaignId],
    queryFn: () => body(api.GET("/api/projects/{projectId}/campaigns/{id}", { params: { path } })),
    refetchInterval: ({ state: { data } }) =>
      data && !story.ending && (!isIdle || isLive(data.state)) ? POLL_MS : false,
  });
  const params = { path: { id }, query: { projectId } };
  // The log can be read without it, as it must once the remediation is deleted.
  const row = useQuery({
    queryKey: [projectId, "row-of-fix", id],
    queryFn: () => body(api.GET("/api/remediations/{id}", { params })),
  });

  // A refusal of something that was sent is shown beside that thing.
  const [hasSent, setHasSent] = useState(false);
  const channel = useMemo(
    () => ({
      session: `${campaignId}/${id}`,
      refusal,
      send(type: string, payload?: object) {
        setHasSent(true);
        send(type, { ...payload, remediation_id: id });
      },
    }),
    [campaignId, id, refusal, send],
  );

  return (
    <Loaded query={query}>
      {(campaign) => {
        const isUnread = !story.items.length && !isIdle && !isLive(campaign.state) && !refusal;
        if (isLoading || isUnread || !row.isFetched) return <Loading />;
        if (!story.items.length && !campaign.remediationIds.includes(id)) {
          const back = <LinkButton href={`/campaigns/${campaignId}`}>Open the campaign</LinkButton>;
          return (
            <Empty icon={SearchX} title="This campaign has no such fix" actions={back}>
              <code>{id}</code> is not among its remediations.
            </Empty>
          );
        }
        return (
          <SessionChannel value={channel}>
            <Fix
              id={id}
              row={row.data}
              story={story}
              campaign={campaign}
              fault={hasSent ? null : refusal}
            />
          </SessionChannel>
        );
      }}
    </Loaded>
  );
}

interface FixProps {
  id: string;
  row?: Schema["Remediation"];
  story: Story;
  campaign: Schema["Campaign"];
  fault: string | null;
}

function Fix({ id, row, story, campaign, fault }: FixProps) {
  const { ending } = story;
  const isAtWork = !ending && isLive(campaign.state);
  const isUnfinished = !ending || ending.fix.outcome === "stopped";
  const isHalted = isUnfinished && !isLive(campaign.state) && campaign.state !== "done";
  const shown = { story, campaign, isAtWork };
  const remediation = { href: `/remediations/${id}`, label: "Remediation" };
  const itsCampaign = { href: `/campaigns/${campaign.campaignId}`, label: "Campaign" };
  const [back, other] =
    campaign.total > 1 ? [itsCampaign, remediation] : [remediation, itsCampaign];

  return (
    <Page
      title={row?.title ?? `Fix of ${id}`}
      back={back}
      about={
        <>
          <span role="status">
            <Badge {...badgeOf(story, campaign.state)} />
          </span>
          {row && <SeverityBadge severity={row.severity} />}
          {row?.targetRepo && <span>{repositoryName(row.targetRepo)}</span>}
          <Link href={other.href}>Its {other.label.toLowerCase()}</Link>
        </>
      }
    >
      {fault && <Notice tone="bad">The log could not be read: {fault}</Notice>}
      {isHalted && <Halted campaign={campaign} isOutOfBudget={!!ending?.fix.out_of_budget} />}
      <div className={styles.columns}>
        <div className={styles.side}>
          <Progress {...shown} actions={isAtWork && <Stop story={story} campaign={campaign} />} />
        </div>
        <div className="stack">
          {ending && <Ending ending={ending} isDryRun={campaign.mode === "dry_run"} />}
          <Activity {...shown} />
        </div>
      </div>
    </Page>
  );
}

function badgeOf(story: Story, state: Schema["State"]) {
  if (story.ending) return endingOf(story.ending.fix.outcome, story.ending.fix.never_began);
  if (!isLive(state)) return STATES[state];
  if (stillOpen(story.items, "block_proposed").length) {
    return { label: "Waits for you", tone: "warn" } as const;
  }
  return story.phase ? STATES.running : { label: "Queued" };
}
