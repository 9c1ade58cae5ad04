// Where a fix stands: its steps, its time and its spending.

import { Circle, CircleCheck, CircleDot, CircleMinus, CircleX, Hand } from "lucide-react";
import type { ReactNode } from "react";
import type { Schema } from "../api/client";
import { PHASES } from "../campaigns/phases";
import { Spinner } from "../ui/Button";
import { Card } from "../ui/Page";
import { Time } from "../ui/Time";
import { dollars, duration, number } from "../ui/words";
import { useNow } from "./clock";
import styles from "./Fix.module.css";
import { stepsOf } from "./steps";
import type { Phase, Story } from "./story";

const MARKS = {
  ahead: { icon: Circle, words: "not reached" },
  begun: { icon: CircleDot, words: "begun" },
  current: { icon: Spinner, words: "under way" },
  done: { icon: CircleCheck, CircleDot, words: "done" },
  failed: { icon: CircleX, words: "failed" },
  stopped: { icon: CircleMinus, words: "ended here" },
};
// Their usual names are of a moment, and would not read as a step that is done or ahead.
const STEP_NAMES: Partial<Record<Phase, string>> = {
  awaiting_approval: "Approval",
  checked: "Waiting to publish",
};
const APPROVALS: Record<Schema["Mode"], string> = {
  each_edit: "Each edit",
  review: "Before publishing",
  publish: "None",
  publish_accepted: "Given in review",
  dry_run: "None: a dry run",
};

interface Props {
  story: Story;
  campaign: Schema["Campaign"];
  isAtWork: boolean;
  actions: ReactNode;
}

export function Standing({ story, campaign, isAtWork, actions }: Props) {
  const now = useNow(isAtWork);
  const running = isAtWork && story.phase ? Math.max(0, now - story.lastAt) : 0;
  const { usage, turns } = story;
  const startedAt = story.items[0]?.at;
  const facts = {
    Started: startedAt && <Time at={startedAt} />,
    "Asked by": campaign.startedBy,
    Time: story.worked + running > 0 && duration(story.worked + running),
    Approval: APPROVALS[campaign.mode],
    Model: campaign.model && (turns || isAtWork) ? campaign.model : "None called",
    Turns: turns && number(turns),
    Tokens: usage.input && `${number(usage.input)} in, ${number(usage.output)} out`,
    Spent: usage.input && cost(usage.usd),
  };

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
      <dl className={styles.facts}>
        {Object.entries(facts)
          .filter(([, fact]) => fact)
          .map(([name, fact]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{fact}</dd>
            </div>
          ))}
      </dl>
    </Card>
  );
}

function cost(usd: number) {
  if (usd === 0) return "Price unknown";
  return usd < 0.01 ? `Under ${dollars(0.01)}` : dollars(usd);
}
