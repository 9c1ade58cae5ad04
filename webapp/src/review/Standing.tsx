// How far a change can be trusted: the gate's word, what it leaves open, and each check.

import type { Schema } from "../api/client";
import { Checks } from "../changes/Checks";
import { Card } from "../ui/Page";
import { capitalised } from "../ui/words";
import styles from "./Review.module.css";

export function Standing({ change }: { change: Schema["WaitingChange"] }) {
  const { verified, standing, leftOpen, checks } = change;
  const isDraft = !verified || leftOpen.length > 0;
  return (
    <div className="stack">
      <Card title="Checks" flush>
        <div className={styles.standing} data-draft={isDraft || undefined}>
          <p>{capitalised(standing)}</p>
          {isDraft && <p className="muted">A pull request for it is opened as a draft.</p>}
        </div>
        <div className={styles.checks}>
          <Checks checks={checks} />
        </div>
      </Card>
      {leftOpen.length > 0 && (
        <Card title="Left open">
          <ul className={styles.leftOpen}>
            {leftOpen.map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        </Card>
      )}
    </div>
  );
}
