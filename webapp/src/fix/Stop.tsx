// Stopping one fix, after a question.

import { useMutation } from "@tanstack/react-query";
import { Square } from "lucide-react";
import { useState } from "react";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Notice, Refusal } from "../ui/States";
import { useSaying } from "./saying";
import { isOnItsWayOut, type Story } from "./story";

interface Props {
  story: Story;
  campaign: Schema["Campaign"];
}

export function Stop({ story, campaign }: Props) {
  const [isAsking, setIsAsking] = useState(false);
  if (story.isStopAsked || campaign.state === "stopping") return <Button busy>Stopping</Button>;
  // A dry run claims nothing, so its sessions cannot be spoken to one by one.
  const canBeTold = story.isTakenUp && campaign.mode !== "dry_run";
  if (isOnItsWayOut(story) || (campaign.total > 1 && !canBeTold)) return null;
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
  const path = { projectId: useProjectId(), id: campaign.campaignId };
  const isAlone = campaign.total === 1;
  const { say, isBusy, failure } = useSaying();
  const stopAll = useMutation({
    mutationFn: () =>
      body(api.POST("/api/projects/{projectId}/campaigns/{id}/stop", { params: { path } })),
  });
  return (
    <Dialog
      title="Stop this fix?"
      action={
        <Button type="submit" look="danger" busy={isBusy || stopAll.isPending}>
          Stop the fix
        </Button>
      }
      onSubmit={() => (isAlone ? stopAll.mutate() : say("stop"))}
      onClose={onClose}
    >
      <p>
        Its edits are dropped, and nothing is published.
        {!isAlone && " The campaign's other fixes go on."}
      </p>
      <Refusal error={stopAll.error} />
      {failure && <Notice tone="bad">{failure}</Notice>}
    </Dialog>
  );
}
