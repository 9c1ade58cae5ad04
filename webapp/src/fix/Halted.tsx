// Says that a fix is unfinished because its campaign is not running, and offers to go on.

import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { Button, LinkButton } from "../ui/Button";
import { Notice, Refusal } from "../ui/States";
import styles from "./Fix.module.css";

interface Props {
  campaign: Schema["Campaign"];
  isOutOfBudget: boolean;
}

export function Halted({ campaign, isOutOfBudget }: Props) {
  const { campaignId, state, reason, total } = campaign;
  const path = { projectId: useProjectId(), id: campaignId };
  const resume = useMutation({
    mutationFn: () =>
      body(api.POST("/api/projects/{projectId}/campaigns/{id}/resume", { params: { path } })),
  });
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
