// The log of a fix, and under it, always in view, what a person can do about it.

import { ArrowDown, Hand, Hourglass } from "lucide-react";
import type { Schema } from "../api/client";
import { useApprovalTime } from "../api/project";
import { Button } from "../ui/Button";
import { Card } from "../ui/Page";
import { Empty } from "../ui/States";
import { useNow } from "../ui/Time";
import { capitalised, count, duration } from "../ui/words";
import { goToEdit } from "./Edit";
import styles from "./Fix.module.css";
import { toEnd, useFollowing } from "./following";
import { GuidanceBox } from "./GuidanceBox";
import { Line } from "./Line";
import { Log } from "./Log";
import { type ItemOf, isPastGate, type Story, stillOpen, waitOf } from "./story";

interface Props {
  story: Story;
  campaign: Schema["Campaign"];
  isAtWork: boolean;
}

export function Activity({ story, campaign, isAtWork }: Props) {
  const { items, phase } = story;
  const isFollowing = useFollowing(isAtWork, story);
  const waiting = isAtWork ? stillOpen(items, "block_proposed") : [];
  const wait = isAtWork ? waitOf(story) : null;
  const hasModel = campaign.model && !["dry_run", "publish_accepted"].includes(campaign.mode);
  const isListening = Boolean(hasModel) && isAtWork && story.isTakenUp && !isPastGate(story);
  const showsItself =
    items.at(-1)?.number === phase?.number || items.some((item) => "isOpen" in item && item.isOpen);

  return (
    <Card title="Activity" flush>
      {items.length ? (
        <Log items={items} isAtWork={isAtWork}>
          {isAtWork && (wait || !showsItself) && (
            <Line icon={Hourglass} isBusy at={(wait ?? phase)?.at ?? story.lastAt}>
              <span className="muted">
                {wait ? `Waiting for ${wait.what}` : capitalised(phase?.description ?? "queued")}
              </span>
            </Line>
          )}
        </Log>
      ) : (
        <Empty icon={Hourglass} title={isAtWork ? "Queued" : "It never started"}>
          {wait && `The campaign is waiting for ${wait.what}. `}
          {isAtWork && "It starts when a session is free, and this page follows it from there."}
        </Empty>
      )}
      <div className={isAtWork ? styles.dock : undefined}>
        {isAtWork && !isFollowing && !waiting.length && (
          <div className={styles.latest}>
            <Button icon={ArrowDown} onClick={toEnd}>
              Follow the log
            </Button>
          </div>
        )}
        {waiting[0] && (
          <Waiting
            first={waiting[0]}
            edits={waiting.length}
            since={phase?.phase === "awaiting_approval" ? phase.at : story.lastAt}
          />
        )}
        <GuidanceBox items={items} isListening={isListening} />
      </div>
    </Card>
  );
}

interface WaitingProps {
  first: ItemOf<"block_proposed">;
  edits: number;
  since: number;
}

function Waiting({ first, edits, since }: WaitingProps) {
  const allowed = useApprovalTime();
  const waited = Math.max(0, useNow(1000) - since);
  return (
    <div className={styles.waiting}>
      <title>An edit waits for you · CypherFix</title>
      <Hand />
      <p>
        <strong role="alert">
          {edits === 1 ? "An edit waits" : `${count(edits, "edit")} wait`} for you.
        </strong>{" "}
        With no answer in {allowed ? duration(allowed - waited) : "time"}, the session ends and
        nothing is published.
      </p>
      <Button onClick={() => goToEdit(first)}>Go to the edit</Button>
    </div>
  );
}
