// Progress, spending and time.

import { Bar } from "../ui/Bar";
import { dollars, duration, number } from "../ui/words";
import styles from "./Campaign.module.css";
import { type Counts, finished } from "./groups";
import { OutcomeBar } from "./Outcomes";
import { roughly, timeLeft } from "./pace";
import type { Session, Timeline } from "./timeline";

const NEARLY_SPENT = 0.9;

interface Props {
  line: Timeline;
  sessions: Session[];
  counts: Counts;
}

export function Figures({ line, sessions, counts }: Props) {
  const verified = sessions.filter(({ fix }) => fix?.verdict?.verified).length;
  const isStarting = line.facts.state === "running" && line.origin === undefined;
  const left = line.facts.state === "running" ? timeLeft(sessions, line.now) : undefined;
  return (
    <div className={styles.figures}>
      <section className="panel" aria-label="Progress">
        <h2>Progress</h2>
        <p>
          <b>{number(finished(counts))}</b> of {number(sessions.length)} finished
        </p>
        <OutcomeBar counts={counts} total={sessions.length} />
        <small>{number(verified)} verified</small>
      </section>
      <Spending line={line} />
      <section className="panel" aria-label="Time">
        <h2>Time</h2>
        <p>
          <b>{duration(line.now)}</b> {line.resumptions.length > 0 && "not counting pauses"}
        </p>
        {isStarting && <small>Getting ready to start sessions</small>}
        {left !== undefined && <small>{roughly(left)} left, at the rate so far</small>}
      </section>
    </div>
  );
}

function Spending({ line: { facts, costUsd, tokens } }: { line: Timeline }) {
  const { model, budgetUsd, budgetTokens } = facts;
  // Whichever budget is nearer its end pauses the campaign.
  const share = Math.max(
    budgetUsd ? costUsd / budgetUsd : 0,
    budgetTokens ? tokens / budgetTokens : 0,
  );
  const colour = share < NEARLY_SPENT ? "var(--accent-fill)" : "var(--high-fill)";
  return (
    <section className="panel" aria-label="Spending">
      <h2>Spending</h2>
      {budgetUsd === null ? (
        <p>
          <b>Price unknown</b>
        </p>
      ) : (
        <p>
          <b>{dollars(costUsd)}</b> {model && `of ${dollars(budgetUsd)}`}
        </p>
      )}
      {model && <Bar shares={share ? [[Math.min(1, share), colour, "Spent"]] : []} />}
      <small>
        {model
          ? `${number(tokens)}${budgetTokens ? ` of ${number(budgetTokens)}` : ""} tokens · ${model}`
          : "No model is used"}
      </small>
    </section>
  );
}
