// The steps that set up a project, and the offer of the demo.

import { Check, FlaskConical } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useIsUnlimited, useProjectId, useProjects, useResource } from "../api/project";
import { isLive } from "../api/states";
import { AddRepository } from "../settings/AddRepository";
import { ModelFields } from "../settings/connections";
import { type Saved, useDraft, useSettings } from "../settings/draft";
import { RepositoryList } from "../settings/RepositoryList";
import { TestConnection } from "../settings/TestConnection";
import { Button, LinkButton } from "../ui/Button";
import { Card, Page } from "../ui/Page";
import { Loaded, Notice, Refusal } from "../ui/States";
import styles from "./FirstRun.module.css";
import { usePlan } from "./plan";
import { addressOf, useTriages } from "./queries";
import { Sources, Start } from "./Sources";

const DEMO = "demo";

export function FirstRun() {
  return (
    <div className={styles.page}>
      <Page
        title="Set up this project"
        about="CypherFix ranks your security findings, and turns them into checked pull requests."
      >
        <Loaded query={useSettings()}>{(saved) => <Steps saved={saved} />}</Loaded>
      </Page>
    </div>
  );
}

function Steps({ saved }: { saved: Saved }) {
  const draft = useDraft(saved);
  const plan = usePlan(draft, "reports");
  const repositories = useResource("repositories");
  const last = useTriages(1).data?.rows[0];
  const isRunning = last !== undefined && isLive(last.state);
  const hasRepository = plan.repositories.length > 0;
  return (
    <>
      {last && (
        <Notice tone={last.state === "failed" ? "warn" : "accent"}>
          {isRunning
            ? "A triage is running. "
            : last.state === "done"
              ? "The last triage found nothing to fix. "
              : "The last triage did not finish. "}
          <Link href={addressOf(last.triageId)}>{isRunning ? "Follow it" : "See how it went"}</Link>
        </Notice>
      )}
      {repositories.data && !isRunning && <Demo isEmpty={!hasRepository} />}
      <ol className={styles.steps}>
        <Step number={1} title="Choose a repository" isDone={hasRepository}>
          <Loaded query={repositories}>
            {(rows) => rows.length > 0 && <RepositoryList rows={rows} framed />}
          </Loaded>
          {repositories.data && <AddRepository draft={draft} isFolded={hasRepository} />}
        </Step>
        <Step number={2} title="Bring in findings" isDone={!plan.lacks && plan.source !== "neo4j"}>
          <Sources plan={plan} draft={draft} />
        </Step>
        <Step number={3} title="Add a model" isOptional isDone={Boolean(saved.cypherfixLlmModel)}>
          <p className="muted">
            It reviews the triage, and fixes what no recipe covers. It is sent findings and code,
            with secrets masked.
          </p>
          <ModelFields draft={draft} />
          {draft.values.cypherfixLlmModel && <TestConnection draft={draft} service="model" />}
        </Step>
        <li>
          <span className={styles.number}>4</span>
          <Start plan={plan} isBlocked={isRunning} />
        </li>
      </ol>
    </>
  );
}

interface StepProps {
  number: number;
  title: string;
  isDone: boolean;
  isOptional?: boolean;
  children: ReactNode;
}

function Step({ number, title, isDone, isOptional, children }: StepProps) {
  return (
    <li>
      <span className={styles.number} data-done={isDone || undefined}>
        {isDone ? <Check role="img" aria-label={`Step ${number} is done`} /> : number}
      </span>
      <Card title={title} actions={isOptional && <span className="muted">Optional</span>}>
        <div className="stack">{children}</div>
      </Card>
    </li>
  );
}

/** It goes into this project while that is empty, and else into one of its own. */
function Demo({ isEmpty }: { isEmpty: boolean }) {
  const current = useProjectId();
  const projectId = isEmpty ? current : DEMO;
  const isThere = useProjects().data?.some(({ id }) => id === DEMO) && !isEmpty;
  const isUnlimited = useIsUnlimited();
  const [, navigate] = useLocation();
  const load = useAction({
    mutationFn: () =>
      body(api.POST("/api/projects/{projectId}/triages/demo", { params: { path: { projectId } } })),
    onSuccess: ({ triageId }) => navigate(`~/projects/${projectId}${addressOf(triageId)}`),
  });
  if (!isEmpty && (current === DEMO || !isUnlimited)) return null;
  return (
    <>
      <div className={styles.demo}>
        <FlaskConical />
        <p>
          <b>Look around first</b>
          <span className="muted">
            Load a small vulnerable shop into {isEmpty ? "this project" : "a project of its own"}.
            It needs no token or model.
          </span>
        </p>
        {isThere ? (
          <LinkButton href={`~/projects/${DEMO}`}>Open the demo</LinkButton>
        ) : (
          <Button busy={load.isPending} onClick={() => load.mutate()}>
            Load the demo
          </Button>
        )}
      </div>
      <Refusal error={load.error} />
    </>
  );
}
