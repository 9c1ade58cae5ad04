// A tool call: one line, which unfolds to its arguments and its output.

import { FileText, Pencil, Search, SquareTerminal } from "lucide-react";
import { Fragment } from "react";
import { Badge } from "../ui/Badge";
import { duration } from "../ui/words";
import { argumentsOf, inWords } from "./calls";
import { Fold, Line, Verbatim } from "./Line";
import styles from "./Log.module.css";
import type { ItemOf } from "./story";

const ICONS = new Map([
  ["github_read", FileText],
  ["github_edit", Pencil],
  ["github_write", Pencil],
  ["github_bash", SquareTerminal],
]);
const SLOW_MS = 2000;

export function Call({ call, isOpen }: { call: ItemOf<"tool_started">; isOpen: boolean }) {
  const { result } = call;
  const { verb, subject } = inWords(call.tool, call.arguments);
  const took = result ? result.at - call.at : 0;
  const summary = (
    <>
      {verb} {subject && <code>{subject}</code>}
      {isOpen && <span className="unseen">, running</span>}
      {result?.succeeded === false && <Badge tone="bad" label="Failed" />}
      {!result && !isOpen && <Badge label="Cut off" />}
      {took >= SLOW_MS && <small>{duration(took)}</small>}
    </>
  );
  return (
    <Line icon={ICONS.get(call.tool) ?? Search} isBusy={isOpen} at={call.at}>
      <Fold summary={summary}>
        <dl className={styles.call}>
          {argumentsOf(call.arguments).map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{/\n|.{200}/.test(value) ? <Verbatim text={value} /> : <code>{value}</code>}</dd>
            </Fragment>
          ))}
          <dt>Output</dt>
          <dd>
            {result?.output ? <Verbatim text={result.output} /> : isOpen ? "None yet" : "None"}
          </dd>
        </dl>
      </Fold>
    </Line>
  );
}
