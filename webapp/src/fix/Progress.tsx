// Where a fix stands: its steps, its time and its spending.

import { Circle, CircleCheck, CircleDot, CircleMinus, CircleX, Hand } from "lucide-react";
import type { ReactNode } from "react";
import type { Phase, Schema } from "../api/client";
import { Spinner } from "../ui/Button";
import { Fact, Facts } from "../ui/Facts";
import { MODES, PHASES } from "../ui/labels";
import { Card } from "../ui/Page";
import { Time, useNow } from "../ui/Time";
import { dollars, duration, number } from "../ui/words";
import styles from "./Fix.module.css";
import { stepsOf } from "./steps";
import type { Story } from "./story";

const MARKS = {
  ahead: { icon: Circle, words: "not reached" },
  begun: { icon: CircleDot, words: "begun" },
  current: { icon: Spinner, words: "under way" },
  done: { icon: CircleCheck, words: "done" },
  failed: { icon: CircleX, words: "failed" },
  stopped: { icon: CircleMinus, words: "ended here" },
};
// Their usual names are of a moment, and would not read as a step that is done or ahead.
const STEP_NAMES: Partial<Record<Phase, string>> = {
  awaiting_approval: "Approval",
  checked: "Waiting to publish",
};

interface Props {
  story: Story;
  campaign: Schema["Campaign"];
  isAtWork: boolean;
  actions: ReactNode;
}

export function Progress({ story, campaign, isAtWork, actions }: Props) {
  const now = useNow(isAtWork && 1000);
  const running = isAtWork && story.phase ? Math.max(0, now - story.lastAt) : 0;
  const { usage, turns } = story;
  const startedAt = story.items[0]?.at;
  const worked = story.worked + running;

  return (
    <Card title="Progress" actions={actions} flush>
      <ol className={styles.steps}>
        {stepsOf(story, campaign.mode, isAtWork).map(({ phase, progress }) => {
          const isCurrent = progress === "current";
          const Icon = isCurrent && phase === "awaiting_approval" ? Hand : MARKS[progress].icon;
          const took = (story.times[phase] ?? 0) + (isCurrent ? running : 0);
          return (
            <li key={phase} data-progress={progress} aria-current={isCurrent ? "step" : undefined}>
              <Icon />
              {STEP_NAMES[phase] ?? PHASES[phase].label}
              <span className="unseen">, {MARKS[progress].words}</span>
              {took >= 500 && <small>{duration(took)}</small>}
            </li>
          );
        })}
      </ol>
      <div className={styles.facts}>
        <Facts look="spread">
          <Fact name="Started">{startedAt && <Time at={startedAt} />}</Fact>
          <Fact name="Asked by">{campaign.startedBy}</Fact>
          <Fact name="Time">{worked && duration(worked)}</Fact>
          <Fact name="Approval">{MODES[campaign.mode].approval}</Fact>
          <Fact name="Model">
            {campaign.model && (turns || isAtWork) ? campaign.model : "None called"}
          </Fact>
          <Fact name="Turns">{turns && number(turns)}</Fact>
          <Fact name="Tokens">
            {usage.input && `${number(usage.input)} in, ${number(usage.output)} out`}
          </Fact>
          <Fact name="Spent">{usage.input && cost(usage.usd)}</Fact>
        </Facts>
      </div>
    </Card>
  );
}

function cost(usd: number) {
  if (usd === 0) return "Price unknown";
  return usd < 0.01 ? `Under ${dollars(0.01)}` : dollars(usd);
}
