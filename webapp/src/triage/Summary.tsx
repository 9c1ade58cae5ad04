import { ArrowRight, FileText } from "lucide-react";
import type { Schema } from "../api/client";
import { Badge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { Fact, Facts } from "../ui/Facts";
import { More } from "../ui/Field";
import list from "../ui/Items.module.css";
import { SEVERITIES } from "../ui/labels";
import { Notice } from "../ui/States";
import { capitalised, count, dollars, number } from "../ui/words";
import styles from "./Triage.module.css";

const CHANGES = ["new", "reopened", "gone", "unchanged"];

export function Summary({ result }: { result: Schema["TriageResult"] }) {
  const { remediations, bySeverity, changes, notSeen, inputs, notes, review, usage } = result;
  return (
    <>
      <div className={styles.total}>
        <h3>{count(remediations, "remediation")}</h3>
        <div className="row">
          {SEVERITIES.filter((severity) => bySeverity[severity]).map((severity) => (
            <Badge
              key={severity}
              tone={severity}
              label={`${number(bySeverity[severity] ?? 0)} ${severity}`}
            />
          ))}
        </div>
        {remediations > 0 && (
          <LinkButton href="/" look="primary">
            See the remediations <ArrowRight />
          </LinkButton>
        )}
      </div>
      <Facts look="figures">
        {CHANGES.map((change) => (
          <Fact key={change} name={capitalised(change)}>
            {number(changes[change] ?? 0)}
          </Fact>
        ))}
      </Facts>
      {notSeen.length > 0 && <NotSeen groups={notSeen} />}
      {inputs.length > 0 ? (
        <Inputs inputs={inputs} />
      ) : (
        <Notice tone="warn">Nothing was read. Check the reports that the repositories name.</Notice>
      )}
      {review && (
        <p>
          {review.model} reviewed {count(review.reviewed, "remediation")}: {number(review.reworded)}{" "}
          reworded, {number(review.merged)} merged, {number(review.noise)} flagged as likely noise.
          {review.earlier > 0 && ` Reviewed earlier: ${number(review.earlier)}.`}{" "}
          <span className="muted">
            {count(usage.inputTokens + usage.outputTokens, "token")}
            {usage.costUsd > 0 && `, ${dollars(usage.costUsd)}`}.
          </span>
        </p>
      )}
      {review?.unreviewed.map(({ ids, reason }) => (
        <Notice key={reason} tone="warn">
          {count(ids.length, "remediation")} not reviewed: {reason}
        </Notice>
      ))}
      {notes.length > 0 && (
        <More label={`${count(notes.length, "note")} on threat data and files passed over`}>
          <ul className={styles.notes}>
            {notes.map((note) => (
              <li key={note}>{note.replaceAll("`", "")}</li>
            ))}
          </ul>
        </More>
      )}
    </>
  );
}

function NotSeen({ groups }: { groups: Schema["NotSeen"][] }) {
  const total = groups.reduce((sum, { findings }) => sum + findings, 0);
  return (
    <Notice tone="warn">
      <b>{count(total, "finding")} not seen, and still open</b>
      <ul className={styles.notes} aria-label="Why they are still open">
        {groups.map(({ reason, findings }) => (
          <li key={reason}>
            {count(findings, "finding")}: {reason}.
          </li>
        ))}
      </ul>
      If nothing was left out, triage the same again with “These scans are complete” ticked.
    </Notice>
  );
}

function Inputs({ inputs }: { inputs: Schema["Input"][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
    <ul className={list.items} data-framed aria-label="What was read" tabIndex={0}>
      {inputs.map(({ path, format, results, notes }, index) => (
        <li key={index}>
          <FileText className="muted" />
          <div>
            <b title={path}>{path.startsWith("/") ? path.split("/").at(-1) : path}</b>
            {notes.map((note) => (
              <p key={note} className={styles.caveat}>
                {note}
              </p>
            ))}
          </div>
          <span className={styles.results}>
            {capitalised(format.replaceAll("_", " ").replace("redamon", "RedAmon"))} ·{" "}
            {count(results, "result")}
          </span>
        </li>
      ))}
    </ul>
  );
}
