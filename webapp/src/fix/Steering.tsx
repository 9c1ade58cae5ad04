// Stopping one fix, and resuming it.

import { Play, Square } from "lucide-react";
import { useState } from "react";
import { useCampaignAction } from "../api/action";
import type { Schema } from "../api/client";
import { forBrowser } from "../ui/advice";
import { Button, LinkButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Notice, Refusal } from "../ui/States";
import styles from "./Fix.module.css";
import { useMessage } from "./messages";
import { isPastGate, type Story } from "./story";

interface Props {
  story: Story;
  campaign: Schema["Campaign"];
}

export function Stop({ story, campaign }: Props) {
  const [isAsking, setIsAsking] = useState(false);
  if (story.isStopAsked || campaign.state === "stopping") return <Button busy>Stopping</Button>;
  // A dry run claims nothing, so its sessions cannot be spoken to one by one.
  const canStopAlone = story.isTakenUp && campaign.mode !== "dry_run";
  if (isPastGate(story) || (campaign.total > 1 && !canStopAlone)) return null;
  return (
    <>
      <Button look="danger" icon={Square} onClick={() => setIsAsking(true)}>
        Stop
      </Button>
      {isAsking && <Question campaign={campaign} onClose={() => setIsAsking(false)} />}
    </>
  );
}

/** It goes away once the stop is on record. */
function Question({ campaign, onClose }: { campaign: Schema["Campaign"]; onClose: () => void }) {
  const isAlone = campaign.total === 1;
  const { submit, isBusy, failure } = useMessage();
  const stopAll = useCampaignAction(campaign.campaignId, "stop");
  const stopOne = { mutate: () => submit("stop"), isPending: isBusy };
  return (
    <Dialog
      title="Stop this fix?"
      confirm="Stop the fix"
      look="danger"
      action={isAlone ? stopAll : stopOne}
      onClose={onClose}
    >
      <p>
        Its edits are dropped, and nothing is published.
        {!isAlone && " The campaign's other fixes go on."}
      </p>
      {failure && <Notice tone="bad">{failure}</Notice>}
    </Dialog>
  );
}

interface HaltedProps {
  campaign: Schema["Campaign"];
  isOutOfBudget: boolean;
}

/** Says that a fix is unfinished because its campaign is not running. */
export function Halted({ campaign, isOutOfBudget }: HaltedProps) {
  const { campaignId, state, total } = campaign;
  const reason = forBrowser(campaign.reason);
  const resume = useCampaignAction(campaignId, "resume");
  return (
    <>
      <Notice tone="warn">
        <div className={styles.halted}>
          <p>
            <strong>The campaign {state === "failed" ? "failed" : `was ${state}`}</strong>
            {reason.startsWith(state) ? reason.slice(state.length) : reason && ` (${reason})`}. If
            it is resumed, this fix starts again.
          </p>
          {total > 1 || isOutOfBudget ? (
            <LinkButton href={`/campaigns/${campaignId}`}>Open the campaign</LinkButton>
          ) : (
            <Button icon={Play} busy={resume.isPending} onClick={() => resume.mutate()}>
              Resume
            </Button>
          )}
        </div>
      </Notice>
      <Refusal error={resume.error} />
    </>
  );
}
