import { Bell, FileUp, Play, ScanSearch, Waypoints } from "lucide-react";
import { ForgeFields, Neo4jFields } from "../settings/connections";
import type { Draft } from "../settings/draft";
import { TestConnection } from "../settings/TestConnection";
import { Tiles } from "../settings/Tiles";
import { Button } from "../ui/Button";
import { Choice, SelectField, TextField } from "../ui/Field";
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
      {source === "reports" && <Uploads plan={plan} />}
      {source === "scan" && (
        <p className="muted">
          Bandit scans each repository's Python. In JavaScript, TypeScript, Java, Go, workflows and
          container files, only the flaws that recipes know are found. Where a repository's settings
          name reports, those are read instead.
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
          <TestConnection draft={draft} service="forge" />
        </>
      )}
      {source === "neo4j" && (
        <>
          <Neo4jFields draft={draft} />
          <TestConnection draft={draft} service="neo4j" />
        </>
      )}
      {source !== "github" && plan.repositories.length > 1 && (
        <SelectField
          label={source === "reports" ? "Repository of the new reports" : "For which repository"}
          value={plan.repository}
          onChange={(event) => choose({ repository: event.target.value })}
        >
          <option value="">{UNNAMED[source]}</option>
          {plan.repositories.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      )}
      <Choice
        label="These scans are complete"
        hint="No rule, severity or file was left out, so every earlier finding that they lack is resolved. Otherwise it needs proof of a fix."
        checked={plan.isComplete}
        onChange={(event) => choose({ isComplete: event.target.checked })}
      />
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
