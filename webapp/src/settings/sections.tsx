// The sections of a project's settings.

import { BookMarked } from "lucide-react";
import { useIsUnlimited, useProjectId, useResource } from "../api/project";
import { More, Pair, SelectField, TextField } from "../ui/Field";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { AddRepository } from "./AddRepository";
import { ForgeFields, ModelFields, Neo4jFields } from "./connections";
import { DeleteProject } from "./DeleteProject";
import { type Saved, useDraft } from "./draft";
import { SettingsForm } from "./Form";
import { List, Secret, Switch, Text } from "./fields";
import { RepositoryList } from "./RepositoryList";

interface Props {
  saved: Saved;
}

export function General({ saved }: Props) {
  const id = useProjectId();
  const mayDelete = useIsUnlimited();
  const repositories = useResource("repositories").data ?? [];
  return (
    <>
      <SettingsForm title="Project" saved={saved}>
        {(draft) => (
          <>
            <Text
              draft={draft}
              name="name"
              label="Name"
              placeholder={id}
              hint={`Commands reach it with --project ${id}.`}
            />
            <SelectField
              label="Default repository"
              hint="Findings from a graph, and remediations that name no repository, belong to it."
              value={draft.values.cypherfixDefaultRepo ?? ""}
              onChange={(event) => draft.set({ cypherfixDefaultRepo: event.target.value })}
            >
              <option value="">None</option>
              {repositories.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </SelectField>
            <Text
              draft={draft}
              name="cypherfixBranchPrefix"
              label="Branch prefix"
              placeholder="cypherfix/"
              hint="It ends in /, - or _. Every branch that starts so is taken for CypherFix's."
            />
            <Switch
              draft={draft}
              name="cypherfixRequireApproval"
              label="Require approval"
              hint="When this is off, changes that pass the gate are published without review."
            />
          </>
        )}
      </SettingsForm>
      {saved.id && mayDelete && <DeleteProject />}
    </>
  );
}

export function Repositories({ saved }: Props) {
  const draft = useDraft(saved);
  return (
    <>
      <Card title="Repositories" flush>
        <Loaded query={useResource("repositories")}>
          {(rows) =>
            rows.length ? (
              <RepositoryList rows={rows} />
            ) : (
              <Empty icon={BookMarked} title="No repository yet">
                Only the repositories that are listed here are ever changed.
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <Card title="Add a repository">
        <AddRepository draft={draft} />
      </Card>
    </>
  );
}

export function GitHub({ saved }: Props) {
  return (
    <>
      <SettingsForm title="GitHub" saved={saved} service="forge">
        {(draft) => <ForgeFields draft={draft} />}
      </SettingsForm>
      <SettingsForm title="Pull requests" saved={saved}>
        {(draft) => (
          <>
            <Pair>
              <Text
                draft={draft}
                name="prTitle"
                label="Title"
                placeholder="fix: {title}"
                hint="It takes {title}, {severity} and {id}."
              />
              <TextField
                label="Most open at once"
                hint="On each repository. Further changes wait."
                type="number"
                min={1}
                max={1000}
                required
                defaultValue={saved.prMaxOpen ?? 10}
                onChange={(event) => draft.set({ prMaxOpen: Number(event.target.value) })}
              />
            </Pair>
            <Pair>
              <List draft={draft} name="prLabels" label="Labels" hint="With commas between." />
              <List
                draft={draft}
                name="prReviewers"
                label="Reviewers"
                hint="Logins, or teams as ORGANIZATION/TEAM."
              />
            </Pair>
            <Pair>
              <TextField
                label="Most revisions by comment"
                hint="On each pull request. With 0, /cypherfix comments are ignored."
                type="number"
                min={0}
                max={100}
                required
                defaultValue={saved.prMaxRevisions ?? 3}
                onChange={(event) => draft.set({ prMaxRevisions: Number(event.target.value) })}
              />
              <TextField
                label="Budget for those revisions ($)"
                hint="For the whole project, in any 30 days."
                type="number"
                min={0}
                max={1000000}
                step="any"
                required
                defaultValue={saved.prRevisionBudgetUsd ?? 25}
                onChange={(event) => draft.set({ prRevisionBudgetUsd: Number(event.target.value) })}
              />
            </Pair>
            <Switch
              draft={draft}
              name="prCodeOwners"
              label="Ask the code owners to review"
              hint="Those whom the base branch's CODEOWNERS file names for the changed files."
            />
            <Switch
              draft={draft}
              name="prPublicDetails"
              label="Give the evidence on public repositories too"
              hint="Anyone could then read about a weakness before its fix is merged."
            />
            <Switch
              draft={draft}
              name="prSeparateUpgrades"
              label="Test and publish each upgrade by itself"
              hint="This is slower. Upgrades that would conflict still share a pull request."
            />
          </>
        )}
      </SettingsForm>
    </>
  );
}

export function Notifications({ saved }: Props) {
  return (
    <SettingsForm
      title="Notifications"
      about="One message says when a campaign has ended or paused, changes wait for review, or something new is to act on now. It has titles and counts, and no evidence. A test posts a message."
      saved={saved}
      service="webhook"
    >
      {(draft) => (
        <Secret
          draft={draft}
          name="webhookUrl"
          label="Webhook URL"
          hint="A Slack incoming webhook, or one that takes the same messages."
        />
      )}
    </SettingsForm>
  );
}

export function Model({ saved }: Props) {
  return (
    <>
      <SettingsForm
        title="Model"
        about="It reviews a triage, and fixes what no recipe covers. Triage and recipes work without one. A test spends a few tokens."
        saved={saved}
        service="model"
      >
        {(draft) => <ModelFields draft={draft} />}
      </SettingsForm>
      <SettingsForm
        title="Web search"
        about="With a Tavily key, the model may search the web while it reviews a triage."
        saved={saved}
      >
        {(draft) => (
          <>
            <Secret draft={draft} name="tavilyApiKey" label="Tavily key" address="tavilyApiUrl" />
            <More label="Another address">
              <Text draft={draft} name="tavilyApiUrl" label="Tavily's address" />
            </More>
          </>
        )}
      </SettingsForm>
    </>
  );
}

export function Neo4j({ saved }: Props) {
  return (
    <SettingsForm
      title="Neo4j"
      about="Triage can read an attack-surface graph that RedAmon has built."
      saved={saved}
      service="neo4j"
    >
      {(draft) => <Neo4jFields draft={draft} />}
    </SettingsForm>
  );
}
