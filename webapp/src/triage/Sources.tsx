import { Bell, FileUp, Play, ScanSearch, Waypoints } from "lucide-react";
import { ForgeFields, Neo4jFields } from "../settings/connections";
import type { Draft } from "../settings/draft";
import { Tiles } from "../settings/Tiles";
import { Trial } from "../settings/Trial";
import { Button } from "../ui/Button";
import { Field, TextField } from "../ui/Field";
import { Refusal } from "../ui/States";
import type { Plan } from "./plan";
import { Uploads } from "./Uploads";

const SOURCES = {
  reports: { label: "Reports", icon: FileUp },
  scan: { label: "Built-in scan", icon: ScanSearch },
  github: { label: "GitHub alerts", icon: Bell },
  neo4j: { label: "Neo4j", icon: Waypoints },
};

export function Sources({ plan, draft }: { plan: Plan; draft: Draft }) {
  const { source, choose } = plan;
  return (
    <div className="stack">
      <Tiles
        label="Where the findings come from"
        options={SOURCES}
        value={source}
        onChange={(next) => choose({ source: next })}
      />
      {source === "reports" && (
        <Uploads unticked={plan.unticked} onChange={(unticked) => choose({ unticked })} />
      )}
      {source === "scan" && (
        <p className="muted">
          Bandit scans each repository's Python code, and no other language. Where a repository's
          settings name reports, those are read in its place.
        </p>
      )}
      {source === "github" && (
        <>
          <TextField
            label="Owners or repositories"
            placeholder="owner, owner/name"
            hint="Their open alerts are read, so the token must be allowed to read them."
            value={plan.owners}
            onChange={(event) => choose({ owners: event.target.value })}
          />
          <ForgeFields draft={draft} />
          <Trial draft={draft} service="forge" />
        </>
      )}
      {source === "neo4j" && (
        <>
          <Neo4jFields draft={draft} />
          <Trial draft={draft} service="neo4j" />
        </>
      )}
      {source !== "github" && plan.repositories.length > 1 && (
        <Field label="For which repository">
          {(ids) => (
            <select
              {...ids}
              value={plan.repository}
              onChange={(event) => choose({ repository: event.target.value })}
            >
              <option value="">{UNNAMED[source]}</option>
              {plan.repositories.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          )}
        </Field>
      )}
    </div>
  );
}

const UNNAMED = {
  reports: "Whichever each report is about",
  scan: "All of them",
  neo4j: "The project's default",
};

export function Start({ plan, isBlocked }: { plan: Plan; isBlocked?: boolean }) {
  const obstacle = isBlocked ? "A project runs one triage at a time." : plan.lacks;
  return (
    <div className="stack">
      <div className="row">
        <Button
          look="primary"
          icon={Play}
          disabled={Boolean(obstacle)}
          busy={plan.start.isPending}
          onClick={() => plan.start.mutate()}
        >
          Start triage
        </Button>
        <span className="muted">{obstacle || "It changes no code."}</span>
      </div>
      <Refusal error={plan.start.error} />
    </div>
  );
}
