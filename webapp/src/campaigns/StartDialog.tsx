// Starts a campaign, once it has said what it would do and the most that it can cost.

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { useAction } from "../api/action";
import { hasStatus } from "../api/cache";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { fixHref } from "../fix/address";
import { useSettings } from "../settings/draft";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Choice, Pair, TextField } from "../ui/Field";
import { Loaded, Refusal } from "../ui/States";
import { useSettled } from "../ui/Time";
import { count } from "../ui/words";
import { Estimate, estimateQuery, triedOf } from "./Estimate";
import { type Approval, Approvals, amount, DOLLARS, FurtherOptions, type Typed } from "./Options";

const TYPING_MS = 350;
const USUAL: Typed = { budget: "", perFix: "", tokens: "", concurrency: "", sandbox: "auto" };

type What = Pick<Schema["NewCampaign"], "ids" | "filter" | "onlyUnfixed">;

export const EVERYTHING: Pick<Props, "what" | "title"> = {
  what: { filter: {}, onlyUnfixed: true },
  title: "Fix everything open",
};

interface Props {
  what: What;
  title: string;
  /** The budget for each fix, where the usual one is known not to do. */
  perFix?: number;
  onClose: () => void;
}

export function StartDialog({ perFix, onClose, ...chosenFirst }: Props) {
  const [isWidened, setWidened] = useState(false);
  const { what, title } = isWidened ? EVERYTHING : chosenFirst;
  const projectId = useProjectId();
  const params = { path: { projectId } };
  const project = useSettings().data;
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState({ ...USUAL, perFix: String(perFix ?? "") });
  const [chosen, choose] = useState<Approval>();
  const [dryRun, setDryRun] = useState(false);
  const [isTrackAsked, askTrack] = useState<boolean>();
  const change = (some: Partial<Typed>) => setTyped({ ...typed, ...some });

  const only = what.ids?.length === 1 ? what.ids[0] : undefined;
  // A row that was swept up with many others, as by "Select all", was not asked for.
  const scope = { ...what, trackGetsModel: isTrackAsked ?? only !== undefined };
  const settled = useSettled(typed, TYPING_MS);
  const estimate = useQuery({
    ...estimateQuery(projectId, { ...scope, ...pricing(settled) }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

  const asking = only && estimate.data?.byModel ? "each_edit" : "before_publish";
  const approval = chosen ?? (project?.cypherfixRequireApproval === false ? "none" : asking);
  const tried = estimate.data ? triedOf(estimate.data) : 0;
  const hasTrack = isTrackAsked !== undefined || Boolean(estimate.data?.spared);

  const start = useAction({
    mutationFn: () => {
      const { sandbox, concurrency } = typed;
      const how = { approval, dryRun, sandbox, concurrency: amount(concurrency) };
      const sent = { ...scope, ...how, ...pricing(typed) };
      return body(api.POST("/api/projects/{projectId}/campaigns", { params, body: sent }));
    },
    onSuccess({ campaignId }) {
      onClose();
      navigate(only ? fixHref(campaignId, only) : `/campaigns/${campaignId}`);
    },
  });

  const label = dryRun
    ? "Start dry run"
    : `Start ${tried > 1 ? count(tried, "fix", "fixes") : "fix"}`;

  return (
    <Dialog
      title={title}
      confirm={label}
      disabled={!tried || !project}
      action={start}
      onClose={onClose}
    >
      {hasStatus(estimate.error, 400) ? (
        <Refusal error={estimate.error} />
      ) : (
        <Loaded query={estimate}>
          {(ahead) => (
            <Estimate
              estimate={ahead}
              isStale={settled !== typed || estimate.isPlaceholderData}
              otherwise={
                what.ids &&
                !only && <Button onClick={() => setWidened(true)}>{EVERYTHING.title}</Button>
              }
            />
          )}
        </Loaded>
      )}
      {hasTrack && (
        <Choice
          label="Use the model for the Track tier too"
          hint="Otherwise only recipes are tried on these, the least risky."
          checked={scope.trackGetsModel}
          onChange={({ target }) => askTrack(target.checked)}
        />
      )}
      <Approvals chosen={approval} isDisabled={dryRun} onChoose={choose} />
      <Pair>
        <TextField
          {...DOLLARS}
          label="Budget, in dollars"
          hint="The campaign pauses when it is spent."
          placeholder="25, if the price is known"
          value={typed.budget}
          onChange={({ target }) => change({ budget: target.value })}
        />
        <Choice
          label="Dry run"
          hint="Makes and checks the changes, and publishes none. A model is still paid."
          checked={dryRun}
          onChange={({ target }) => setDryRun(target.checked)}
        />
      </Pair>
      <FurtherOptions
        typed={typed}
        model={project?.cypherfixLlmModel ?? ""}
        isOpen={Boolean(perFix)}
        onChange={change}
      />
    </Dialog>
  );
}

/** What the estimate depends on. */
function pricing({ model, budget, perFix, tokens }: Typed) {
  return {
    model: model?.trim(),
    budgetUsd: amount(budget),
    sessionBudgetUsd: amount(perFix),
    budgetTokens: amount(tokens),
  };
}
