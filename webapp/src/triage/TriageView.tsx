import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import type { Schema } from "../api/client";
import { useResource } from "../api/project";
import { isLive } from "../api/states";
import { type Saved, useDraft, useSettings } from "../settings/draft";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Field";
import { STATES } from "../ui/labels";
import { Card, Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/States";
import { Time } from "../ui/Time";
import { number } from "../ui/words";
import { type Source, usePlan } from "./plan";
import { addressOf, useTriage, useTriages } from "./queries";
import { Run } from "./Run";
import { Sources, Start } from "./Sources";
import { ThreatData } from "./ThreatData";
import styles from "./Triage.module.css";

const RUNS_AT_ONCE = 8;

export function TriageView() {
  const [limit, setLimit] = useState(RUNS_AT_ONCE);
  const triages = useTriages(limit);
  const settings = useSettings();
  const reports = useResource("reports");
  const [search] = useSearchParams();
  const latest = triages.data?.rows[0];
  const shown = search.get("run") ?? latest?.triageId;
  const isRunning = latest !== undefined && isLive(latest.state);
  return (
    <Page title="Triage" about="Reads findings, groups them into remediations, and ranks those.">
      <div className={styles.layout}>
        <div className="stack">
          {shown && <Shown key={shown} id={shown} />}
          {!triages.isPending && !isRunning && (
            <Card title="New triage">
              <Loaded query={settings}>
                {(saved) => (
                  <Loaded query={reports}>
                    {({ length }) => (
                      <NewTriage
                        saved={saved}
                        usual={length ? "reports" : saved.neo4jUri ? "neo4j" : "scan"}
                      />
                    )}
                  </Loaded>
                )}
              </Loaded>
            </Card>
          )}
        </div>
        <div className="stack">
          <ThreatData />
          <Card title="Runs" flush>
            <Loaded query={triages}>
              {({ rows, total }) => (
                <div className={styles.runs}>
                  {rows.map((one) => (
                    <RunLink key={one.triageId} triage={one} isShown={one.triageId === shown} />
                  ))}
                  {total === 0 && (
                    <p className="muted">None yet. Those of commands are not listed.</p>
                  )}
                  {total > rows.length && (
                    <Button look="quiet" onClick={() => setLimit(limit + RUNS_AT_ONCE)}>
                      Show earlier runs
                    </Button>
                  )}
                </div>
              )}
            </Loaded>
          </Card>
        </div>
      </div>
    </Page>
  );
}

function Shown({ id }: { id: string }) {
  return <Loaded query={useTriage(id)}>{(triage) => <Run triage={triage} />}</Loaded>;
}

function NewTriage(props: { saved: Saved; usual: Source }) {
  const draft = useDraft(props.saved);
  const [usual] = useState(props.usual); // it does not jump when the last report is deleted
  const plan = usePlan(draft, usual);
  const hasNoRepository = useResource("repositories").data?.length === 0;
  const model = props.saved.cypherfixLlmModel;
  return (
    <div className="stack">
      {hasNoRepository && (
        <Notice tone="accent">
          Nothing can be fixed without a repository.{" "}
          <Link href="/settings/repositories">Add one in the settings</Link>
        </Notice>
      )}
      <Sources plan={plan} draft={draft} />
      {model && (
        <Choice
          label={`Have ${model} review the result`}
          hint="It rewords remediations, merges duplicates and flags likely noise."
          checked={plan.isReviewed}
          onChange={(event) => plan.choose({ isReviewed: event.target.checked })}
        />
      )}
      <Start plan={plan} />
    </div>
  );
}

function RunLink({ triage, isShown }: { triage: Schema["Triage"]; isShown: boolean }) {
  const changes = triage.result?.changes;
  return (
    <Link href={addressOf(triage.triageId)} aria-current={isShown || undefined}>
      <div>
        <Time at={triage.createdAt} />
        <div className={styles.small}>
          {changes && `${number(changes.new ?? 0)} new, ${number(changes.gone ?? 0)} gone · `}
          {triage.startedBy}
        </div>
      </div>
      <Badge {...STATES[triage.state]} />
    </Link>
  );
}
