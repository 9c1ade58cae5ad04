// A project's campaigns, the latest first.

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Layers, Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, page, type Schema } from "../api/client";
import { POLL_MS, useProjectId } from "../api/project";
import { isLive } from "../api/states";
import { Badge } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { MODES, STATES } from "../ui/labels";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Time } from "../ui/Time";
import { dollars, number } from "../ui/words";
import styles from "./Campaigns.module.css";
import { countsOf, inWords } from "./groups";
import { OutcomeBar } from "./Outcomes";
import { EVERYTHING, StartDialog } from "./StartDialog";

const LIMIT = 20;

export function CampaignsView() {
  const projectId = useProjectId();
  const [offset, setOffset] = useState(0);
  const [isStarting, setStarting] = useState(false);
  const params = { path: { projectId }, query: { limit: LIMIT, offset } };
  const campaigns = useQuery({
    queryKey: [projectId, "campaigns", params.query],
    queryFn: () => page(api.GET("/api/projects/{projectId}/campaigns", { params })),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => state.data?.rows.some((it) => isLive(it.state)) && POLL_MS,
  });

  const start = (
    <Button icon={Plus} onClick={() => setStarting(true)}>
      {EVERYTHING.title}
    </Button>
  );
  return (
    <Page title="Campaigns" actions={start}>
      <Loaded query={campaigns}>
        {({ rows, total }) => (
          <Card flush>
            {total === 0 ? (
              <Empty
                icon={Layers}
                title="No campaigns yet"
                actions={
                  <LinkButton look="primary" href="/">
                    Choose remediations
                  </LinkButton>
                }
              >
                A campaign fixes many remediations at once, and checks each change. You see the most
                that it can cost before it starts.
              </Empty>
            ) : (
              <ul className={styles.list}>
                {rows.map((campaign) => (
                  <Row key={campaign.campaignId} campaign={campaign} />
                ))}
              </ul>
            )}
            {total > LIMIT && (
              <nav className={styles.pages} aria-label="Pages">
                <span className="muted">
                  {number(offset + 1)} to {number(Math.min(total, offset + LIMIT))} of{" "}
                  {number(total)}
                </span>
                <Button disabled={!offset} onClick={() => setOffset(offset - LIMIT)}>
                  Newer
                </Button>
                <Button
                  disabled={offset + LIMIT >= total}
                  onClick={() => setOffset(offset + LIMIT)}
                >
                  Older
                </Button>
              </nav>
            )}
          </Card>
        )}
      </Loaded>
      {isStarting && <StartDialog {...EVERYTHING} onClose={() => setStarting(false)} />}
    </Page>
  );
}

function Row({ campaign }: { campaign: Schema["CampaignSummary"] }) {
  const { campaignId, firstTitle, total, state, model } = campaign;
  return (
    <li>
      <div className={styles.name}>
        <Link href={`/campaigns/${campaignId}`}>
          <span>{firstTitle || `Campaign ${campaignId}`}</span>{" "}
          {firstTitle && total > 1 && <span>and {number(total - 1)} more</span>}
        </Link>
        <small>
          {MODES[campaign.mode].label} · started <Time at={campaign.createdAt} /> by{" "}
          {campaign.startedBy}
        </small>
      </div>
      <div className={styles.state}>
        <Badge {...STATES[state]} />
      </div>
      <div className={styles.outcomes}>
        <OutcomeBar counts={countsOf(campaign)} total={total} />
        <small>{inWords(campaign).join(" · ")}</small>
      </div>
      <div className={styles.cost}>
        {campaign.budgetUsd === null ? (
          <small>Price unknown</small>
        ) : (
          <>
            {model && dollars(campaign.usage.costUsd)}
            <small>{model ? `of ${dollars(campaign.budgetUsd)}` : "No model"}</small>
          </>
        )}
      </div>
    </li>
  );
}
