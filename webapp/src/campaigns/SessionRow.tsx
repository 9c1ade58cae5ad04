// One session: what it fixes, its phases over time, and where it stands.

import { type CSSProperties, memo } from "react";
import { Link } from "wouter";
import { AssuranceIcon } from "../changes/Assurance";
import { fixHref } from "../fix/address";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { OUTCOMES, PHASES } from "../ui/labels";
import { ExternalLink } from "../ui/Page";
import { capitalised, duration, repositoryName } from "../ui/words";
import { GROUPS, groupOf, isSkippedEarly } from "./groups";
import styles from "./Sessions.module.css";
import { phaseOf, type Session, type Span } from "./timeline";

export const ROW_HEIGHT = 52;

interface Props {
  campaignId: string;
  session: Session;
  index: number;
  total: number;
}

export function SessionRow({ campaignId, session, index, total }: Props) {
  const place = { top: index * ROW_HEIGHT, height: ROW_HEIGHT };
  return (
    <li style={place} aria-posinset={index + 1} aria-setsize={total} data-group={groupOf(session)}>
      <Cells campaignId={campaignId} session={session} />
    </li>
  );
}

const Cells = memo(function Cells({ campaignId, session }: Pick<Props, "campaignId" | "session">) {
  const { id, subject, spans, fix } = session;
  const title = subject?.title ?? "A remediation that is gone";
  const href = isSkippedEarly(session) ? `/remediations/${id}` : fixHref(campaignId, id);
  return (
    <>
      <div className={styles.subject}>
        <Link href={href} title={title}>
          {title}
        </Link>
        <small title={fix ? forBrowser(fix.reason) : session.wait}>
          {subject && (
            <>
              <span style={{ color: `var(--${subject.severity})` }}>
                {capitalised(subject.severity)}
              </span>
              {" · "}
            </>
          )}
          <Subtitle session={session} />
        </small>
      </div>
      <div className={styles.track} aria-hidden>
        {spans.map((span, n) => (
          <span key={n} title={tooltip(span)} style={position(span)} />
        ))}
      </div>
      <div className={styles.state}>
        <Status session={session} />
        {fix?.verdict?.checks.every(({ result }) => result !== "failed") && (
          <AssuranceIcon of={fix.verdict} />
        )}
      </div>
    </>
  );
});

function Subtitle({ session: { subject, fix, wait } }: { session: Session }) {
  if (fix?.pr_url) return <ExternalLink href={fix.pr_url}>{fix.branch ?? fix.pr_url}</ExternalLink>;
  if (fix) return fix.branch ?? forBrowser(fix.reason);
  const repository = repositoryName(subject?.repository ?? "no repository");
  return wait ? `Waiting for ${wait} · ${repository}` : repository;
}

function Status({ session }: { session: Session }) {
  const phase = phaseOf(session);
  if (phase) {
    return (
      <Badge tone={phase === "awaiting_approval" ? "warn" : "accent"} label={PHASES[phase].label} />
    );
  }
  const outcome = session.fix?.outcome;
  if (!outcome) return <span className="muted">{GROUPS.queued.label}</span>;
  return <Badge {...OUTCOMES[outcome]} />;
}

function tooltip({ phase, from, to }: Span) {
  return PHASES[phase].label + (to === undefined ? "" : `: ${duration(to - from)}`);
}

function position({ phase, from, to }: Span) {
  const times = { "--from": from, "--to": to ?? "var(--now)" };
  return { ...times, background: PHASES[phase].colour } as CSSProperties;
}
