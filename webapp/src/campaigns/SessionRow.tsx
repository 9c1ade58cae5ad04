// One session: what it fixes, its phases over time, and where it stands.

import { type CSSProperties, memo } from "react";
import { Link } from "wouter";
import { AssuranceIcon } from "../changes/Assurance";
import { fixHref } from "../fix/address";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { FIX_STATES, OUTCOMES, PHASES } from "../ui/labels";
import { ExternalLink } from "../ui/Page";
import { Inline } from "../ui/Prose";
import { capitalised, duration, repositoryName } from "../ui/words";
import { GROUPS, groupOf, isSkippedEarly } from "./groups";
import { hasMovedOn, type Now } from "./progress";
import styles from "./Sessions.module.css";
import { phaseOf, type Session, type Span } from "./timeline";

export const ROW_HEIGHT = 52;

interface Props {
  campaignId: string;
  session: Session;
  /** Where it stands, if it has ended. */
  now?: Now;
  index: number;
  total: number;
}

export function SessionRow({ campaignId, session, now, index, total }: Props) {
  const place = { top: index * ROW_HEIGHT, height: ROW_HEIGHT };
  return (
    <li style={place} aria-posinset={index + 1} aria-setsize={total} data-group={groupOf(session)}>
      <Cells campaignId={campaignId} session={session} now={now} />
    </li>
  );
}

const Cells = memo(function Cells({ campaignId, session, now }: Omit<Props, "index" | "total">) {
  const { id, subject, spans, fix } = session;
  const later = fix && now && hasMovedOn(fix.outcome, now) ? now : undefined;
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
          <Subtitle session={session} later={later} />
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
        {later && <small>Now {FIX_STATES[later.state].label.toLowerCase()}</small>}
      </div>
    </>
  );
});

interface SubtitleProps {
  session: Session;
  /** Where it stands, if that is no longer where the campaign left it. */
  later?: Now;
}

function Subtitle({ session: { subject, fix, wait }, later }: SubtitleProps) {
  const [url, branch] = [later?.prUrl ?? fix?.pr_url, later?.branch ?? fix?.branch];
  if (url) return <ExternalLink href={url}>{branch ?? url}</ExternalLink>;
  if (fix) return branch ?? <Inline text={forBrowser(later?.note || fix.reason)} />;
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
  const { fix } = session;
  if (!fix || fix.never_began) return <span className="muted">{GROUPS.queued.label}</span>;
  return <Badge {...OUTCOMES[fix.outcome]} />;
}

function tooltip({ phase, from, to }: Span) {
  return PHASES[phase].label + (to === undefined ? "" : `: ${duration(to - from)}`);
}

function position({ phase, from, to }: Span) {
  const times = { "--from": from, "--to": to ?? "var(--now)" };
  return { ...times, background: PHASES[phase].colour } as CSSProperties;
}
