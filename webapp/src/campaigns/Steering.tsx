// Pausing, stopping and resuming a campaign.

import { Pause, Play, RotateCw, Square } from "lucide-react";
import { useState } from "react";
import { useAction, useCampaignAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { isLive } from "../api/states";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Choice, TextField } from "../ui/Field";
import { Refusal } from "../ui/States";
import { count, dollars, number } from "../ui/words";
import type { Counts } from "./groups";
import { amount, DOLLARS } from "./Options";
import type { Timeline } from "./timeline";

interface Props {
  line: Timeline;
  counts: Counts;
  onResumed: () => void;
}

export function Steering({ line, counts, onResumed }: Props) {
  const { campaignId, state } = line.facts;
  const [asking, ask] = useState<"stop" | "resume">();
  const close = () => ask(undefined);
  const pause = useCampaignAction(campaignId, "pause");
  const isUnfinished = unfinished(counts) > 0 || state === "interrupted";
  return (
    <>
      <Refusal error={pause.error} />
      {state === "running" && (
        <Button icon={Pause} busy={pause.isPending} onClick={() => pause.mutate()}>
          Pause
        </Button>
      )}
      {!isLive(state) && (isUnfinished || counts.failed) && (
        <Button
          look={isUnfinished ? "primary" : "plain"}
          icon={isUnfinished ? Play : RotateCw}
          onClick={() => ask("resume")}
        >
          {isUnfinished ? "Resume" : "Retry failed"}
        </Button>
      )}
      {["running", "pausing", "paused", "interrupted"].includes(state) && (
        <Button look="danger" icon={Square} onClick={() => ask("stop")}>
          Stop
        </Button>
      )}
      {asking === "stop" && <StopDialog line={line} onClose={close} />}
      {asking === "resume" && (
        <ResumeDialog line={line} counts={counts} onResumed={onResumed} onClose={close} />
      )}
    </>
  );
}

function StopDialog({ line, onClose }: { line: Timeline; onClose: () => void }) {
  const stop = useCampaignAction(line.facts.campaignId, "stop", onClose);

  return (
    <Dialog
      title="Stop this campaign?"
      confirm="Stop campaign"
      look="danger"
      action={stop}
      onClose={onClose}
    >
      <p>
        What has finished is kept. Sessions at work are cut off, and start again from nothing if you
        resume.
      </p>
    </Dialog>
  );
}

function ResumeDialog({ line, counts, onResumed, onClose }: Props & { onClose: () => void }) {
  const { model, budgetUsd, budgetTokens } = line.facts;
  const params = { path: { projectId: useProjectId(), id: line.facts.campaignId } };
  const [budget, setBudget] = useState(String(budgetUsd ?? ""));
  const [tokens, setTokens] = useState(String(budgetTokens ?? ""));
  const [retryFailed, setRetryFailed] = useState(!unfinished(counts));
  const resume = useAction({
    mutationFn: () => {
      const newUsd = amount(budget) === budgetUsd ? undefined : amount(budget);
      const sent = { retryFailed, budgetUsd: newUsd, budgetTokens: amount(tokens) };
      const path = "/api/projects/{projectId}/campaigns/{id}/resume";
      return body(api.POST(path, { params, body: sent }));
    },
    onSuccess() {
      onResumed();
      onClose();
    },
  });
  const failed = counts.failed ?? 0;
  const taken = unfinished(counts) + (retryFailed ? failed : 0);

  return (
    <Dialog
      title="Resume this campaign"
      confirm="Resume campaign"
      action={resume}
      onClose={onClose}
    >
      <p>It takes up {count(taken, "fix", "fixes")}. What has finished is not done again.</p>
      {model && budgetUsd !== null && (
        <TextField
          {...DOLLARS}
          required
          label="Budget, in dollars"
          hint={`For the whole campaign: the ${dollars(line.costUsd)} spent so far counts.`}
          value={budget}
          onChange={({ target }) => setBudget(target.value)}
        />
      )}
      {budgetTokens && (
        <TextField
          type="number"
          min={1}
          required
          label="Budget in tokens"
          hint={`The ${number(line.tokens)} used so far count.`}
          value={tokens}
          onChange={({ target }) => setTokens(target.value)}
        />
      )}
      {failed > 0 && (
        <Choice
          label={`Retry ${count(failed, "failed fix", "failed fixes")}`}
          checked={retryFailed}
          onChange={({ target }) => setRetryFailed(target.checked)}
        />
      )}
    </Dialog>
  );
}

function unfinished({ stopped = 0, queued = 0 }: Counts) {
  return stopped + queued;
}
