// What the gate found, in the log and in the ending.

import { ShieldX } from "lucide-react";
import type { Schema } from "../api/client";
import { assuranceOf } from "../changes/Assurance";
import { Checks } from "../changes/Checks";
import { sentence } from "../ui/advice";
import { Fold, Line } from "./Line";
import styles from "./Log.module.css";
import type { ItemOf, Verdict } from "./story";

export function GateRun({ run, isAtWork }: { run: ItemOf<"gate_ran">; isAtWork: boolean }) {
  const { checks, verified, reason } = run.verdict;
  const failure = checks.find(({ result }) => result === "failed");
  const assurance = assuranceOf(run.verdict);
  const passed = verified ? "verified it" : `passed it, ${assurance.label.toLowerCase()}`;
  const [icon, tone, title] = failure
    ? ([ShieldX, "bad", `The gate failed it on ${failure.name}`] as const)
    : ([assurance.icon, assurance.tone, `The gate ${passed}`] as const);
  return (
    <Line icon={icon} tone={tone} at={run.at}>
      <Fold summary={<strong>{title}</strong>} isOpen={isAtWork}>
        {!failure && <p className="muted">{sentence(reason)}</p>}
        <div className={styles.checks}>
          <VerdictChecks verdict={run.verdict} />
        </div>
      </Fold>
    </Line>
  );
}

type VerdictProps = { verdict: Verdict; harnesses?: Schema["Harness"][] };

export function VerdictChecks({ verdict, harnesses }: VerdictProps) {
  const named = verdict.checks.map(({ name, ...check }) => [name, { output: "", ...check }]);
  return <Checks checks={Object.fromEntries(named)} harnesses={harnesses} />;
}
