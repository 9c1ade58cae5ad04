// What the gate found.

import { CircleCheck, CircleMinus, CircleX, ShieldCheck, ShieldQuestion } from "lucide-react";
import type { Schema } from "../api/client";
import { Badge } from "../ui/Badge";
import { capitalised } from "../ui/words";
import styles from "./Checks.module.css";
import { Visible } from "./Visible";

/** In the gate's order. Each is a question, since the answer may be no. */
const QUESTIONS = new Map([
  ["scope", "Are tests and scanners left intact?"],
  ["syntax", "Do the changed files parse?"],
  ["rescan", "Are the findings gone?"],
  ["tests", "Do the tests still pass?"],
  ["proof", "Does a test fail without the fix?"],
]);

const RESULTS = {
  passed: { icon: CircleCheck, tone: "good" },
  failed: { icon: CircleX, tone: "bad" },
  skipped: { icon: CircleMinus, tone: "muted" },
};

export function Checks({ checks }: { checks: Record<string, Schema["Check"]> }) {
  const names = new Set([...QUESTIONS.keys(), ...Object.keys(checks)]);
  return (
    <ol className={styles.checks}>
      {[...names].map((name) => (
        <Check key={name} name={name} check={checks[name]} />
      ))}
    </ol>
  );
}

function Check({ name, check }: { name: string; check?: Schema["Check"] }) {
  const { icon: Icon, tone } = RESULTS[check?.result ?? "skipped"];
  const colour = { color: `var(--${tone})` };
  return (
    <li>
      <Icon style={colour} />
      <div>
        <p className={styles.name}>
          <strong>{capitalised(name)}</strong>
          <span style={colour}>{capitalised(check?.result ?? "not run")}</span>
        </p>
        <p className={styles.question}>{QUESTIONS.get(name)}</p>
        {check?.detail && (
          <p className={styles.detail}>
            <Visible text={check.detail} />
          </p>
        )}
        {check?.output && (
          <details>
            <summary>Output</summary>
            {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard */}
            <pre tabIndex={0}>
              <Visible text={check.output.replaceAll("\r\n", "\n")} />
            </pre>
          </details>
        )}
      </div>
    </li>
  );
}

export function VerifiedBadge({ verified }: { verified: boolean }) {
  const Icon = verified ? ShieldCheck : ShieldQuestion;
  const label = (
    <>
      <Icon />
      {verified ? "Verified" : "Not verified"}
    </>
  );
  return <Badge tone={verified ? "good" : "warn"} label={label} />;
}
