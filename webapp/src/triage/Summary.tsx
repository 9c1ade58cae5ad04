import { ArrowRight, FileText } from "lucide-react";
import type { Schema } from "../api/client";
import { useCounts } from "../api/project";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { More } from "../ui/Field";
import list from "../ui/Items.module.css";
import { SEVERITIES } from "../ui/labels";
import { Notice } from "../ui/States";
import { capitalised, count, dollars, number, sum } from "../ui/words";
import { Changes } from "./Changes";
import styles from "./Triage.module.css";

export function Summary({ result }: { result: Schema["TriageResult"] }) {
  const { notSeen, inputs, notes, review, usage } = result;
  return (
    <>
      <Total result={result} />
      <Changes result={result} />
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
              <li key={note}>{forBrowser(note).replaceAll("`", "")}</li>
            ))}
          </ul>
        </More>
      )}
    </>
  );
}

/** The list that it leads to hides closed ones, and has those of other sources too. */
function Total({ result }: { result: Schema["TriageResult"] }) {
  const bySeverity = result.openBySeverity ?? result.bySeverity;
  const open = sum(bySeverity);
  const closed = result.remediations - open;
  const inProject = sum(useCounts().data?.openBySeverity ?? bySeverity);
  return (
    <div>
      <div className={styles.total}>
        <h3>{count(open, closed ? "open remediation" : "remediation")}</h3>
        <div className="row">
          {SEVERITIES.filter((severity) => bySeverity[severity]).map((severity) => (
            <Badge
              key={severity}
              tone={severity}
              label={`${number(bySeverity[severity] ?? 0)} ${severity}`}
            />
          ))}
        </div>
        {inProject > 0 && (
          <LinkButton href="/" look="primary">
            See the remediations <ArrowRight />
          </LinkButton>
        )}
      </div>
      <p className="muted">
        {closed > 0 && `It also found ${number(closed)} that had been dismissed or resolved. `}
        {result.setAside > 0 && `Standing rules set aside ${count(result.setAside, "finding")}. `}
        {inProject !== open && `The whole project now has ${number(inProject)} open.`}
      </p>
    </div>
  );
}

function NotSeen({ groups }: { groups: Schema["NotSeen"][] }) {
  const total = groups.reduce((all, { findings }) => all + findings, 0);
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
                {forBrowser(note)}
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
