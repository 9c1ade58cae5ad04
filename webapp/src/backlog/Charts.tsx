// The open backlog: by severity, which also filters the table, and over time.

import { useState } from "react";
import type { Schema } from "../api/client";
import { useResource } from "../api/project";
import { SEVERITIES } from "../ui/labels";
import { Refusal } from "../ui/States";
import { capitalised, number } from "../ui/words";
import styles from "./Charts.module.css";
import { toggled } from "./filters";
import { type Column, ceiling, columns, sum } from "./trend";

type Severities = readonly Schema["Severity"][];

interface Props {
  open: Record<string, number>;
  chosen: Severities;
  onChoose: (severities: Schema["Severity"][]) => void;
}

export function Charts(props: Props) {
  return (
    <div className={styles.charts}>
      <BySeverity {...props} />
      <OverTime chosen={props.chosen} />
    </div>
  );
}

function fill(severity: Schema["Severity"]) {
  return `var(--${severity}-fill)`;
}

function BySeverity({ open, chosen, onChoose }: Props) {
  const most = Math.max(1, ...Object.values(open));
  return (
    <section className={styles.severities} aria-label="Open by severity">
      <header>
        <h2>Open by severity</h2>
        <p>{number(sum(open, SEVERITIES))} in all</p>
      </header>
      <div>
        {SEVERITIES.map((severity) => {
          const tally = open[severity] ?? 0;
          const width = tally ? `max(4px, ${(100 * tally) / most}%)` : 0;
          return (
            <button
              key={severity}
              type="button"
              aria-pressed={chosen.includes(severity)}
              onClick={() => onChoose(toggled(chosen, severity))}
            >
              <span>{capitalised(severity)}</span>
              <span className={styles.track}>
                <span style={{ width, background: fill(severity) }} />
              </span>
              <strong>{number(tally)}</strong>
            </button>
          );
        })}
      </div>
    </section>
  );
}

function OverTime({ chosen }: Pick<Props, "chosen">) {
  const { data, error, isPending } = useResource("backlog");
  const [pointed, setPointed] = useState<Column | null>(null);
  const shown = chosen.length ? chosen : SEVERITIES;
  const all = columns(data ?? [], Date.now());
  const known = all.filter(({ open }) => open);
  const top = ceiling(Math.max(...all.map(({ open }) => sum(open, shown))));
  const ends = known.filter((_, index) => index === 0 || index === known.length - 1);

  return (
    <section className="panel" aria-label="Open over time">
      <header>
        <h2>Open over time</h2>
        {data && <p>{pointed?.open ? inWords(pointed, shown) : movement(known, shown)}</p>}
        {isPending && <p>Loading</p>}
      </header>
      {error ? (
        <Refusal error={error} />
      ) : (
        <div
          className={styles.plot}
          role="img"
          aria-label={ends.map((one) => inWords(one, shown)).join(". ") || "No history yet"}
        >
          <div className={styles.scale}>
            {data && [top, top / 2, 0].map((mark) => <span key={mark}>{number(mark)}</span>)}
          </div>
          <div className={styles.columns} onPointerLeave={() => setPointed(null)}>
            {all.map((column) => (
              <div key={column.date} onPointerEnter={() => setPointed(column)}>
                {column.open &&
                  shown.map((severity) => {
                    const height = `${(100 * sum(column.open, [severity])) / top}%`;
                    return <span key={severity} style={{ height, background: fill(severity) }} />;
                  })}
              </div>
            ))}
            {known.length === 1 && <p>Each day adds a column here</p>}
          </div>
          <div className={styles.dates}>
            {data &&
              [0, all.length >> 1, -1].map((at) => <span key={at}>{dayName(all.at(at))}</span>)}
          </div>
        </div>
      )}
    </section>
  );
}

function dayName(column: Column | undefined) {
  const day = new Date(column?.date ?? 0);
  const year = day.getUTCFullYear() === new Date().getUTCFullYear() ? undefined : "numeric";
  return day.toLocaleDateString("en", { day: "numeric", month: "short", year, timeZone: "UTC" });
}

function inWords(column: Column, shown: Severities) {
  const parts = shown.map((severity) => `${number(sum(column.open, [severity]))} ${severity}`);
  return `${dayName(column)}: ${parts.join(", ")}`;
}

function movement(known: Column[], shown: Severities) {
  const [first, last] = [known[0], known.at(-1)];
  if (!first || !last) return "No history yet";
  if (first === last) return "History starts today";
  const change = sum(last.open, shown) - sum(first.open, shown);
  const since = dayName(first);
  if (!change) return `The same as on ${since}`;
  return `${number(Math.abs(change))} ${change > 0 ? "more" : "fewer"} than on ${since}`;
}
