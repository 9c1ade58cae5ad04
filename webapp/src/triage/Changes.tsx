// How many remediations a triage found new, reopened, gone and unchanged, and which.

import { Link } from "wouter";
import type { Schema } from "../api/client";
import { Fact, Facts } from "../ui/Facts";
import { More } from "../ui/Field";
import list from "../ui/Items.module.css";
import { capitalised, count, number, repositoryName } from "../ui/words";

const CHANGES = ["new", "reopened", "gone", "unchanged"];

export function Changes({ result: { changes, changed } }: { result: Schema["TriageResult"] }) {
  return (
    <>
      <Facts look="figures">
        {CHANGES.map((change) => (
          <Fact key={change} name={capitalised(change)}>
            {number(changes[change] ?? 0)}
          </Fact>
        ))}
      </Facts>
      {CHANGES.map((change) => (
        <Named key={change} change={change} total={changes[change]} rows={changed[change]} />
      ))}
    </>
  );
}

interface NamedProps {
  change: string;
  total?: number;
  rows?: Schema["Changed"][];
}

function Named({ change, total = 0, rows = [] }: NamedProps) {
  if (!rows.length) return null;
  const name = count(total, `${change} remediation`);
  return (
    <More label={rows.length < total ? `The first ${rows.length} of ${name}` : name}>
      <ul className={list.items} data-framed aria-label={capitalised(change)}>
        {rows.map(({ id, title, repository }) => (
          <li key={id}>
            <div>
              <Link href={`/remediations/${id}`}>{title}</Link>
            </div>
            {repository && <span className="muted">{repositoryName(repository)}</span>}
          </li>
        ))}
      </ul>
    </More>
  );
}
