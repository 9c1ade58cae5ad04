// How many sessions stand where, and why: as a bar, and as lines that filter the timeline.

import { sentence } from "../ui/advice";
import { Bar, Swatch } from "../ui/Bar";
import { Card } from "../ui/Page";
import { Inline } from "../ui/Prose";
import { count, number } from "../ui/words";
import { type Counts, type Filter, GROUPS, ORDER, type Tally } from "./groups";
import styles from "./Outcomes.module.css";

const FEW = 2;
const MANY = 20;

interface Props extends Tally {
  filter: Filter;
  onFilter: (filter: Filter) => void;
}

export function Outcomes({ counts, reasons, filter, onFilter }: Props) {
  const toggling = (wanted: Filter) => {
    const isOn = filter.group === wanted.group && filter.reason === wanted.reason;
    return { "aria-pressed": isOn, onClick: () => onFilter(isOn ? {} : wanted) };
  };
  return (
    <Card title="Outcomes" flush>
      <ul className={styles.outcomes}>
        {ORDER.filter((group) => counts[group]).map((group) => {
          const all = [...(reasons.get(group) ?? [])].sort(([, a], [, b]) => b - a);
          const listed = all.slice(0, filter.group === group ? MANY : FEW);
          return (
            <li key={group}>
              <button type="button" {...toggling({ group })}>
                <Swatch colour={GROUPS[group].colour} />
                <span className={styles.words}>{GROUPS[group].label}</span>{" "}
                {number(counts[group] ?? 0)}
              </button>
              {listed.map(([reason, n]) => (
                <button
                  key={reason}
                  type="button"
                  className={styles.reason}
                  title={sentence(reason)}
                  {...toggling({ group, reason })}
                >
                  <span className={styles.words}>
                    <Inline text={sentence(reason)} />
                  </span>{" "}
                  {number(n)}
                </button>
              ))}
              {all.length > listed.length && (
                <p className={styles.reason}>{count(all.length - listed.length, "more reason")}</p>
              )}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

export function OutcomeBar({ counts, total }: { counts: Counts; total: number }) {
  return (
    <Bar
      shares={ORDER.flatMap((group) => {
        const [n, { label, colour }] = [counts[group], GROUPS[group]];
        return n ? [[n / total, colour, `${label}: ${n}`]] : [];
      })}
    />
  );
}
