// The activity log: everything that happened in a fix, in order.

import {
  CircleDot,
  Flag,
  ListChecks,
  MessageSquare,
  MessageSquareShare,
  OctagonX,
  RotateCcw,
  Sparkles,
} from "lucide-react";
import { memo, type ReactNode } from "react";
import { sentence } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { endingOf } from "../ui/labels";
import { Inline, Prose } from "../ui/Prose";
import { capitalised } from "../ui/words";
import { Call } from "./Call";
import { Edit } from "./Edit";
import { GateRun } from "./Gate";
import { Fold, Line, Verbatim } from "./Line";
import styles from "./Log.module.css";
import type { Item, ItemOf } from "./story";

interface Props {
  items: Item[];
  isAtWork: boolean;
  /** A last line, on what it is doing now. */
  children: ReactNode;
}

export function Log({ items, isAtWork, children }: Props) {
  return (
    <ol className={styles.log}>
      {items.map((item) => (
        <Row key={`${item.number} ${item.type}`} item={item} isAtWork={isAtWork} />
      ))}
      {children}
    </ol>
  );
}

const Row = memo(function Row({ item, isAtWork }: { item: Item; isAtWork: boolean }) {
  const isOpen = isAtWork && "isOpen" in item && item.isOpen;
  switch (item.type) {
    case "tool_started":
      return <Call call={item} isOpen={isOpen} />;
    case "block_proposed":
      return <Edit edit={item} isOpen={isOpen} />;
    case "gate_ran":
      return <GateRun run={item} isAtWork={isAtWork} />;
    case "fix_planned":
      return <Plan planned={item} />;
    case "guidance_given":
      return <Guidance given={item} isAtWork={isAtWork} />;
    case "thought":
      return (
        <Line icon={Sparkles} tone="accent" isBusy={isOpen} at={item.at}>
          <Prose text={item.text} />
        </Line>
      );
    case "model_told":
      return (
        <Line icon={MessageSquareShare} at={item.at}>
          <Fold summary="What the model was told">
            <Verbatim text={item.text} />
          </Fold>
        </Line>
      );
    case "phase_entered":
      return (
        <Line icon={CircleDot} at={item.at}>
          <span className="muted">{capitalised(item.description)}</span>
        </Line>
      );
    case "stop_asked":
      return (
        <Line icon={OctagonX} tone="bad" at={item.at}>
          <strong>{item.by}</strong> asked it to stop
        </Line>
      );
    case "restarted":
      return (
        <Line icon={RotateCcw} tone="warn" at={item.at}>
          <strong className={styles.restart}>{item.why}</strong>
        </Line>
      );
    case "fix_ended": {
      const { label, tone } = endingOf(item.fix.outcome, item.fix.never_began);
      return (
        <Line icon={Flag} tone={tone} at={item.at}>
          <strong>Ended</strong> <Badge tone={tone} label={label} />{" "}
          <span className="muted">
            <Inline text={sentence(item.fix.reason)} />
          </span>
        </Line>
      );
    }
  }
});

function Plan({ planned }: { planned: ItemOf<"fix_planned"> }) {
  const { approach, files = [], risks = [] } = planned.plan;
  return (
    <Line icon={ListChecks} tone="accent" at={planned.at}>
      <div className={styles.plan}>
        <h3>Plan</h3>
        <Prose text={approach} />
        <ul>
          {files.map(({ path, action = "edit", description }) => (
            <li key={`${action} ${path} ${description}`}>
              {capitalised(action)} <code>{path}</code>
              {description && (
                <span className="muted">
                  : <Inline text={description} />
                </span>
              )}
            </li>
          ))}
          {[...new Set(risks)].map((risk) => (
            <li key={risk}>
              <strong>Risk:</strong> <Inline text={risk} />
            </li>
          ))}
        </ul>
      </div>
    </Line>
  );
}

function Guidance({ given, isAtWork }: { given: ItemOf<"guidance_given">; isAtWork: boolean }) {
  const unread = isAtWork ? "Waits for the model's next turn" : "No model got to read it";
  return (
    <Line icon={MessageSquare} tone="accent" at={given.at}>
      <p className={styles.said}>
        <strong>{given.by}:</strong> {given.message}
        <small>{given.isRead ? "Passed to the model" : unread}</small>
      </p>
    </Line>
  );
}
