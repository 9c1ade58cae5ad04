import { Bot, CircleAlert, Wrench } from "lucide-react";
import { useLayoutEffect, useRef } from "react";
import { Spinner } from "../ui/Button";
import type { Step } from "./log";
import styles from "./Triage.module.css";

/** While it is live it follows the end, unless the reader has scrolled away from it. */
export function ModelSteps({ steps, isLive }: { steps: Step[]; isLive: boolean }) {
  const list = useRef<HTMLOListElement>(null);
  const isAtEnd = useRef(isLive);
  const hasBatches = steps.some(({ batch }) => batch !== steps[0]?.batch);
  useLayoutEffect(() => {
    if (isLive && isAtEnd.current) list.current?.scrollTo(0, list.current.scrollHeight);
  });
  return (
    <ol
      ref={list}
      className={styles.log}
      aria-label="What the model did"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {steps.map((step) => (
        <li key={step.number}>
          <Mark step={step} isLive={isLive} />
          <div>
            {step.tool ? (
              <code>
                <b>{step.tool}</b> {step.text}
              </code>
            ) : (
              <p>{step.text.trim()}</p>
            )}
            {step.answer && <p className={styles.small}>{step.answer}</p>}
          </div>
          {hasBatches && <span className={styles.small}>Batch {step.batch}</span>}
        </li>
      ))}
    </ol>
  );
}

function Mark({ step, isLive }: { step: Step; isLive: boolean }) {
  if (step.state === "open" && isLive) return <Spinner />;
  if (step.state === "failed") {
    return <CircleAlert className={styles.bad} role="img" aria-label="Failed" />;
  }
  return step.tool ? <Wrench className="muted" /> : <Bot className="muted" />;
}
