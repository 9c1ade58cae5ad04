// What the scanners saw, as they saw it.

import { FileCode, Globe } from "lucide-react";
import { Visible } from "../changes/Visible";
import { count } from "../ui/words";
import { type Detail, type Finding, placeOf } from "./detail";
import styles from "./Evidence.module.css";
import { numberedLines, withDistinctEvidence } from "./excerpts";

const SHOWN = 3;

export function Evidence({ detail }: { detail: Detail }) {
  const excerpts = withDistinctEvidence(detail.findings.filter(({ resolved }) => !resolved));
  // A person may have written the row's own text, which otherwise only repeats its findings'.
  const isWritten = detail.edited || !detail.findings.length;
  if (isWritten ? !detail.evidence : !excerpts.length) return null;
  return (
    <div>
      <h2>Evidence</h2>
      {isWritten ? (
        <figure className={styles.excerpt}>
          <pre>{detail.evidence}</pre>
        </figure>
      ) : (
        excerpts.slice(0, SHOWN).map((one) => <Excerpt key={one.id} finding={one} />)
      )}
      {!isWritten && excerpts.length > SHOWN && (
        <p className="muted">
          The findings below hold {count(excerpts.length - SHOWN, "more excerpt")}.
        </p>
      )}
    </div>
  );
}

export function Excerpt({ finding }: { finding: Finding }) {
  const lines = numberedLines(finding);
  return (
    <figure className={styles.excerpt}>
      <figcaption>
        {finding.path ? <FileCode /> : <Globe />}
        <code>{placeOf(finding)}</code>
        <span>{finding.tool}</span>
      </figcaption>
      {lines ? (
        <pre className={styles.numbered}>
          {lines.map(({ number, text }) => {
            const Row = number === finding.line ? "mark" : "span";
            return (
              <Row key={number}>
                <span>{number}</span>
                <code>
                  <Visible text={text} />
                </code>
              </Row>
            );
          })}
        </pre>
      ) : (
        <pre>{finding.evidence}</pre>
      )}
    </figure>
  );
}
