// Starts a campaign, once it has said what it would do and the most that it can cost.

import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import { api, body, type Schema } from "../api/client";
import { useProject, useProjectId } from "../api/project";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Choice, TextField } from "../ui/Field";
import { Loaded, Refusal } from "../ui/States";
import { count } from "../ui/words";
import { Estimate } from "./Estimate";
import { amount, DOLLARS, FurtherOptions, type Typed } from "./Options";
import styles from "./Start.module.css";

type Approval = NonNullable<Schema["NewCampaign"]["approval"]>;

const TYPING_MS = 350;
const USUAL: Typed = { budget: "25", perFix: "3", tokens: "", concurrency: "", sandbox: "auto" };
const APPROVALS: [Approval, label: string, hint: string][] = [
  [
    "each_edit",
    "Ask about each edit",
    "What you accept is published. Five minutes without an answer end the fix.",
  ],
  ["before_publish", "Review before publishing", "Checked changes wait in the review queue."],
  ["none", "Publish", "Each change that passes the checks goes out unread."],
];

interface Props {
  what: { ids: string[] } | { filter: Schema["Filter"] };
  title: string;
  onClose: () => void;
}

export function StartDialog({ what, title, onClose }: Props) {
  const projectId = useProjectId();
  const params = { path: { projectId } };
  const project = useProject().data;
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState(USUAL);
  const [chosen, choose] = useState<Approval>();
  const [dryRun, setDryRun] = useState(false);
  const change = (some: Partial<Typed>) => setTyped({ ...typed, ...some });

  const settled = useSettled(typed);
  const asked = { ...what, ...pricing(settled) };
  const estimate = useQuery({
    queryKey: [projectId, "estimate", asked],
    queryFn: ({ signal }) =>
      body(
        api.POST("/api/projects/{projectId}/campaigns/estimate", { params, body: asked, signal }),
      ),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

  const only = "ids" in what && what.ids.length === 1 ? what.ids[0] : undefined;
  const asking = only && estimate.data?.byModel ? "each_edit" : "before_publish";
  const approval = chosen ?? (project?.cypherfixRequireApproval === false ? "none" : asking);
  const tried = estimate.data ? estimate.data.selected - estimate.data.notTried : 0;

  const start = useMutation({
    mutationFn: () => {
      const { sandbox, concurrency, tokens } = typed;
      const how = { approval, dryRun, sandbox, ...pricing(typed) };
      const limits = { concurrency: amount(concurrency), budgetTokens: amount(tokens) };
      const sent = { ...what, ...how, ...limits };
      return body(api.POST("/api/projects/{projectId}/campaigns", { params, body: sent }));
    },
    onSuccess({ campaignId }) {
      onClose();
      navigate(only ? `/campaigns/${campaignId}/fixes/${only}` : `/campaigns/${campaignId}`);
    },
  });

  const label = dryRun
    ? "Start dry run"
    : `Start ${tried > 1 ? count(tried, "fix", "fixes") : "fix"}`;
  const action = (
    <Button type="submit" look="primary" busy={start.isPending} disabled={!tried || !project}>
      {label}
    </Button>
  );
  return (
    <Dialog title={title} action={action} onSubmit={start.mutate} onClose={onClose}>
      <Loaded query={estimate}>
        {(ahead) => (
          <Estimate estimate={ahead} isStale={settled !== typed || estimate.isPlaceholderData} />
        )}
      </Loaded>
      <fieldset className={styles.approval} disabled={dryRun}>
        <legend>Approval</legend>
        {APPROVALS.map(([value, label, hint]) => (
          <Choice
            key={value}
            type="radio"
            name="approval"
            label={label}
            hint={hint}
            checked={approval === value}
            onChange={() => choose(value)}
          />
        ))}
      </fieldset>
      <div className={styles.pair}>
        <TextField
          {...DOLLARS}
          label="Budget, in dollars"
          hint="The campaign pauses when it is spent."
          value={typed.budget}
          onChange={({ target }) => change({ budget: target.value })}
        />
        <Choice
          label="Dry run"
          hint="Makes and checks the changes, and publishes none. A model is still paid."
          checked={dryRun}
          onChange={({ target }) => setDryRun(target.checked)}
        />
      </div>
      <FurtherOptions typed={typed} model={project?.cypherfixLlmModel ?? ""} onChange={change} />
      <Refusal error={start.error} />
    </Dialog>
  );
}

/** What the estimate depends on. */
function pricing({ model, budget, perFix }: Typed) {
  return { model: model?.trim(), budgetUsd: amount(budget), sessionBudgetUsd: amount(perFix) };
}

function useSettled(typed: Typed) {
  const [settled, setSettled] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(setSettled, TYPING_MS, typed);
    return () => clearTimeout(timer);
  }, [typed]);
  return settled;
}
