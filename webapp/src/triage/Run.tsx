// One triage: its progress or result, and what the model did.

import { Bot, CircleAlert, Square, Wrench } from "lucide-react";
import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { useAction } from "../api/action";
import { cache } from "../api/cache";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { follow } from "../api/socket";
import { isLive } from "../api/states";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { Button, Spinner } from "../ui/Button";
import { More } from "../ui/Field";
import { STATES } from "../ui/labels";
import { Card } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { Notice, Refusal } from "../ui/States";
import { Time } from "../ui/Time";
import { capitalised, duration } from "../ui/words";
import { fold, type Step, UNREAD } from "./log";
import { Summary } from "./Summary";
import styles from "./Triage.module.css";

const ENDINGS = ["triage_complete", "stopped", "error"];

export function Run({ triage }: { triage: Schema["Triage"] }) {
  const { triageId: id, state, result, createdAt, updatedAt } = triage;
  const params = { path: { projectId: useProjectId(), id } };
  const log = useLog(id);
  const stop = useAction({
    mutationFn: () => body(api.POST("/api/projects/{projectId}/triages/{id}/stop", { params })),
  });
  const isRunning = isLive(state);
  const took = duration(Date.parse(updatedAt) - Date.parse(createdAt));
  return (
    <Card
      title={
        <span className="row">
          Run <Badge {...STATES[state]} />
        </span>
      }
      actions={
        <>
          <span className={styles.small}>
            Started <Time at={createdAt} /> by {triage.startedBy}
            {state === "done" && ` · took ${took}`}
          </span>
          {isRunning && (
            <Button
              icon={Square}
              busy={stop.isPending || state === "stopping"}
              onClick={() => stop.mutate()}
            >
              Stop
            </Button>
          )}
        </>
      }
    >
      <div className="stack">
        <Refusal error={stop.error} />
        {isRunning && (
          <Progress now={log.progress ?? triage.progress} isReviewing={log.steps.length > 0} />
        )}
        {result && <Summary result={result} />}
        {!isRunning && !result && (
          <Notice tone={state === "stopped" ? "warn" : "bad"}>
            {forBrowser(triage.reason) || `${capitalised(state)} before it ended. Start it again.`}
          </Notice>
        )}
        {log.steps.length > 0 &&
          (isRunning ? (
            <ModelSteps steps={log.steps} isLive />
          ) : (
            <More label="What the model did">
              <ModelSteps steps={log.steps} isLive={false} />
            </More>
          ))}
      </div>
    </Card>
  );
}

function useLog(triageId: string) {
  const projectId = useProjectId();
  const [log, setLog] = useState(UNREAD);
  useEffect(() => {
    setLog(UNREAD);
    const init = { project_id: projectId, triage_id: triageId };
    const following = follow("/ws/cypherfix-triage", init, (batch) => {
      setLog((before) => fold(before, batch));
      if (!batch.some(({ type }) => ENDINGS.includes(type))) return;
      following.close();
      void cache.invalidateQueries({ queryKey: [projectId] });
    });
    return following.close;
  }, [projectId, triageId]);
  return log;
}

function Progress(props: { now: Schema["Progress"] | null; isReviewing: boolean }) {
  const { phase = "", description = "Starting", progress = 0 } = props.now ?? {};
  return (
    <div className={styles.progress}>
      <Spinner />
      <span role="status">
        {phase === "correlating" && props.isReviewing
          ? "The model is reviewing the remediations"
          : description}
      </span>
      <span className="muted">{progress}%</span>
      <progress aria-label="Triage" max={100} value={progress} />
    </div>
  );
}

/** While it is live it follows the end, unless the reader has scrolled away from it. */
function ModelSteps({ steps, isLive }: { steps: Step[]; isLive: boolean }) {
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
              <Prose text={step.text.trim()} />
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
