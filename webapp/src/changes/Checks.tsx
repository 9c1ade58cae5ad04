// What the gate found.

import { CircleCheck, CircleMinus, CircleX } from "lucide-react";
import type { PropsWithChildren } from "react";
import type { Schema } from "../api/client";
import { forBrowser } from "../ui/advice";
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
  ["attack", "Do attacks stop, while ordinary input works?"],
]);

const RESULTS = {
  passed: { icon: CircleCheck, tone: "good" },
  failed: { icon: CircleX, tone: "bad" },
  skipped: { icon: CircleMinus, tone: "muted" },
};

interface Props {
  checks: Record<string, Schema["Check"]>;
  harnesses?: Schema["Harness"][];
}

export function Checks({ checks, harnesses = [] }: Props) {
  const names = new Set([...QUESTIONS.keys(), ...Object.keys(checks)]);
  return (
    <ol className={styles.checks}>
      {[...names].map((name) => (
        <Check key={name} name={name} check={checks[name]}>
          {name === "attack" && <Harnesses harnesses={harnesses} />}
        </Check>
      ))}
    </ol>
  );
}

type CheckProps = PropsWithChildren<{ name: string; check?: Schema["Check"] }>;

function Check({ name, check, children }: CheckProps) {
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
            <Visible text={forBrowser(check.detail)} />
          </p>
        )}
        {check?.output && (
          <details className={styles.folded}>
            <summary>Output</summary>
            <Listing text={check.output} />
          </details>
        )}
        {children}
      </div>
    </li>
  );
}

export function Harnesses({ harnesses }: { harnesses: Schema["Harness"][] }) {
  return harnesses.map(({ name, source, ordinary }) => (
    <details key={name + source} className={styles.folded}>
      <summary>
        Harness <Visible text={name} />
      </summary>
      <Listing text={source} />
      <p className={styles.question}>Its ordinary inputs</p>
      <Listing text={ordinary.map((input) => JSON.stringify(input)).join("\n")} />
    </details>
  ));
}

function Listing({ text }: { text: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
    <pre tabIndex={0}>
      <Visible text={text.replaceAll("\r\n", "\n")} />
    </pre>
  );
}
