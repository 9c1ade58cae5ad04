// Pausing, stopping and resuming a campaign.

import { Pause, Play, RotateCw, Square } from "lucide-react";
import { type ChangeEvent, useState } from "react";
import { useAction, useCampaignAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { isLive } from "../api/states";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Choice, TextField } from "../ui/Field";
import { Refusal } from "../ui/States";
import { count, dollars, number } from "../ui/words";
import { amount, DOLLARS } from "./Options";
import type { Progress } from "./progress";
import type { Timeline } from "./timeline";

interface Props {
  line: Timeline;
  /** Absent until it has been read for the state that the campaign is in. */
  progress?: Progress;
  onResumed: () => void;
}

export function Steering({ line, progress, onResumed }: Props) {
  const { campaignId, state } = line.facts;
  const [asking, ask] = useState<"stop" | "resume">();
  const close = () => ask(undefined);
  const pause = useCampaignAction(campaignId, "pause");
  const isUnfinished =
    Boolean(progress?.unfinished) || state === "interrupted" || state === "paused";
  return (
    <>
      <Refusal error={pause.error} />
      {state === "running" && (
        <Button icon={Pause} busy={pause.isPending} onClick={() => pause.mutate()}>
          Pause
        </Button>
      )}
      {!isLive(state) && progress && (isUnfinished || progress.failed > 0) && (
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
      {asking === "resume" && progress && (
        <ResumeDialog line={line} progress={progress} onResumed={onResumed} onClose={close} />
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

type Limit = keyof Progress["needs"];
type ResumeProps = Required<Props> & { onClose: () => void };

/** A budget that ran out is offered at what it must be raised to. */
function ResumeDialog({ line, progress, onResumed, onClose }: ResumeProps) {
  const { facts } = line;
  const { unfinished, failed, needs } = progress;
  const params = { path: { projectId: useProjectId(), id: facts.campaignId } };
  const [typed, setTyped] = useState<Partial<Record<Limit, string>>>({});
  const isForFailed = !unfinished || needs.sessionBudgetUsd !== null;
  const [retryFailed, setRetryFailed] = useState(failed > 0 && isForFailed);

  const text = (name: Limit) => typed[name] ?? String(needs[name] ?? facts[name] ?? "");
  const changed = (name: Limit) =>
    amount(text(name)) === facts[name] ? undefined : amount(text(name));
  const field = (name: Limit, write: (value: number) => string, spent: string) => ({
    required: true,
    value: text(name),
    onChange: ({ target }: ChangeEvent<HTMLInputElement>) =>
      setTyped({ ...typed, [name]: target.value }),
    hint: needs[name]
      ? `${write(facts[name] ?? 0)} ran out, and it takes ${write(needs[name])} or more to get further. ${spent}`
      : spent,
  });

  const resume = useAction({
    mutationFn: () => {
      const sent = {
        retryFailed,
        budgetUsd: changed("budgetUsd"),
        budgetTokens: changed("budgetTokens"),
        sessionBudgetUsd: changed("sessionBudgetUsd"),
      };
      const path = "/api/projects/{projectId}/campaigns/{id}/resume";
      return body(api.POST(path, { params, body: sent }));
    },
    onSuccess() {
      onResumed();
      onClose();
    },
  });
  const taken = unfinished + (retryFailed ? failed : 0);

  return (
    <Dialog
      title="Resume this campaign"
      confirm="Resume campaign"
      action={resume}
      onClose={onClose}
    >
      <p>It takes up {count(taken, "fix", "fixes")}. What has finished is not done again.</p>
      {facts.model && facts.budgetUsd !== null && (
        <>
          <TextField
            {...DOLLARS}
            {...field("budgetUsd", dollars, `The ${dollars(line.costUsd)} spent so far counts.`)}
            label="Budget, in dollars"
          />
          <TextField
            {...DOLLARS}
            {...field("sessionBudgetUsd", dollars, "What a fix has spent so far counts.")}
            label="Budget for each fix, in dollars"
          />
        </>
      )}
      {facts.budgetTokens && (
        <TextField
          {...field("budgetTokens", number, `The ${number(line.tokens)} used so far count.`)}
          type="number"
          min={1}
          label="Budget in tokens"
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
