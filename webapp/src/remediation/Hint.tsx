// The rewrite that a recipe could not be sure of: lines of a diff, or a sentence.

import { Visible } from "../changes/Visible";
import { Card } from "../ui/Page";
import styles from "./Hint.module.css";

export function Hint({ text }: { text?: string }) {
  if (!text) return null;
  return (
    <Card title="A possible rewrite">
      <div className="stack">
        <p className="muted">
          A recipe could not be sure of this, so it was neither made nor tested.
        </p>
        <pre className={styles.hint}>
          {text.split("\n").map((line, index) => (
            <span key={index} data-sign={line[0]}>
              <Visible text={line} />
              {"\n"}
            </span>
          ))}
        </pre>
      </div>
    </Card>
  );
}
