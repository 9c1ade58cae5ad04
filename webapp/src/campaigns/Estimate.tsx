// What a campaign would take on, what it would leave, and the most that it can cost.

import { queryOptions } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, body, type Schema } from "../api/client";
import { LinkButton } from "../ui/Button";
import { Fact, Facts } from "../ui/Facts";
import { Notice } from "../ui/States";
import { capitalised, count, dollars, number } from "../ui/words";
import styles from "./Start.module.css";

export function estimateQuery(projectId: string, asked: Schema["NewCampaign"]) {
  const params = { path: { projectId } };
  return queryOptions({
    queryKey: [projectId, "estimate", asked],
    queryFn: ({ signal }) =>
      body(
        api.POST("/api/projects/{projectId}/campaigns/estimate", { params, body: asked, signal }),
      ),
  });
}

export function triedOf({ byRecipe, byModel }: Schema["Estimate"]) {
  return byRecipe + byModel;
}

interface Props {
  estimate: Schema["Estimate"];
  isStale: boolean;
  /** What else to start, if nothing of this can be tried. */
  otherwise: ReactNode;
}

export function Estimate({ estimate, isStale, otherwise }: Props) {
  const { byRecipe, byModel, notTried, takenUp, mostUsd, mostTokens } = estimate;
  const reasons = [
    ...Object.entries(estimate.notTriedWhy).sort(),
    ...Object.entries(estimate.leftOut).map(([why, n]) => [`left out: ${why}`, n] as const),
  ];
  return (
    <>
      <section className={styles.estimate} aria-label="Estimate" aria-busy={isStale}>
        <Facts look="figures">
          <Fact name="By recipe">{number(byRecipe)}</Fact>
          <Fact name="By model">{number(byModel)}</Fact>
          <Fact name="Not tried">{number(notTried)}</Fact>
          {mostUsd !== null && <Fact name="Cost cap">{isStale ? "…" : dollars(mostUsd)}</Fact>}
          {mostTokens !== null && (
            <Fact name="Token cap">{isStale ? "…" : number(mostTokens)}</Fact>
          )}
        </Facts>
        <p>{explanation(estimate)} </p>
        {reasons.length > 0 && (
          <ul>
            {reasons.map(([why, n]) => (
              <li key={why}>
                <span>{capitalised(why)}</span>
                <b>{number(n)}</b>
              </li>
            ))}
          </ul>
        )}
      </section>
      {takenUp > 0 && (
        <Notice tone="accent">
          {count(takenUp, "of these already has", "of these already have")} a fix, or will soon.
          Starting checks such a fix again.
        </Notice>
      )}
      {!triedOf(estimate) && <NothingToTry estimate={estimate} otherwise={otherwise} />}
    </>
  );
}

function NothingToTry({ estimate, otherwise }: Omit<Props, "isStale">) {
  const { selected, model, notTriedWhy, leftOut } = estimate;
  const needsModel = Object.keys(notTriedWhy).some((why) => why.startsWith("needs a model"));
  return (
    <Notice tone="warn">
      <p>{selected ? "None of this can be tried as it is." : "Nothing here is left to fix."}</p>
      <div className={`row ${styles.next}`}>
        {otherwise}
        {needsModel && !model && <LinkButton href="/settings/model">Add a model</LinkButton>}
        {"already awaiting review" in leftOut && (
          <LinkButton href="/review">Review queue</LinkButton>
        )}
      </div>
    </Notice>
  );
}

function explanation({ model, mostUsd, spared }: Schema["Estimate"]) {
  if (!model) return "No model is set, so only recipes run, and they cost nothing.";
  const cap =
    mostUsd === null
      ? "Its price is unknown, so tokens are capped and dollars are not. To cap dollars, set CYPHERFIX_MODEL_PRICE on the server."
      : "The cap is not a forecast: it is the most that can be spent.";
  const but = spared ? `, but for ${number(spared)} in the Track tier` : "";
  return `What no recipe fixes goes to ${model}${but}. ${cap}`;
}
