// What a campaign would take on, what it would leave, and the most that it can cost.

import type { Schema } from "../api/client";
import { Fact, Facts } from "../ui/Facts";
import { Notice } from "../ui/States";
import { capitalised, dollars, number } from "../ui/words";
import styles from "./Start.module.css";

export function Estimate({
  estimate,
  isStale,
}: {
  estimate: Schema["Estimate"];
  isStale: boolean;
}) {
  const { selected, byRecipe, byModel, notTried, mostUsd, mostTokens } = estimate;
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
      {selected === notTried && (
        <Notice tone="warn">
          {selected ? "None of this can be tried as it is." : "Nothing open is selected."}
        </Notice>
      )}
    </>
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
