// One remediation: what is wrong, why it ranks where it does, and what was done about it.

import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { hasStatus } from "../api/cache";
import { useProjectId } from "../api/project";
import { isClosed } from "../api/states";
import { backlogHref } from "../backlog/place";
import { SeverityBadge, StatusBadge, TierBadge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { STATUSES, TYPES } from "../ui/labels";
import { Card, Page } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { Empty, Loaded, Notice } from "../ui/States";
import { count, inUtc } from "../ui/words";
import { Actions } from "./Actions";
import { Aside } from "./Aside";
import { AttackPath } from "./AttackPath";
import { type Detail, useDetail } from "./detail";
import { Evidence } from "./Evidence";
import { Findings } from "./Findings";
import { Hint } from "./Hint";
import { LastFix } from "./LastFix";
import styles from "./RemediationView.module.css";
import { Score } from "./Score";

export function RemediationView({ id }: { id: string }) {
  const query = useDetail(id);
  const backlog = backlogHref(useProjectId());
  // An id that could not be one is refused with 400.
  if (hasStatus(query.error, 404) || hasStatus(query.error, 400)) {
    return (
      <Empty
        icon={SearchX}
        title="There is no such remediation"
        actions={<LinkButton href={backlog}>See the remediations</LinkButton>}
      >
        It may be in another project, or have been deleted or merged into another.
      </Empty>
    );
  }
  return <Loaded query={query}>{(detail) => <Explained detail={detail} back={backlog} />}</Loaded>;
}

function Explained({ detail, back }: { detail: Detail; back: string }) {
  const { icon: Icon, label } = TYPES[detail.remediationType];
  return (
    <Page
      title={detail.title}
      back={{ href: back, label: "Remediations" }}
      about={
        <>
          <TierBadge tier={detail.tier} />
          <SeverityBadge severity={detail.severity} />
          <StatusBadge status={detail.status} />
          <span className={styles.type}>
            <Icon /> {label}
          </span>
          <code>{detail.id}</code>
        </>
      }
      actions={<Actions detail={detail} />}
    >
      <div className={styles.columns}>
        <div className="stack">
          <Notices detail={detail} />
          <Card>
            <div className={styles.writeUp}>
              <Part title="Problem" text={detail.description} />
              <Part title={`Risk: ${detail.risk.toFixed(1)} of 100`} text={detail.rankReason} />
              <Evidence detail={detail} />
              <Part title="Solution" text={detail.solution} />
            </div>
          </Card>
          <AttackPath text={detail.attackChainPath} />
          <LastFix detail={detail} />
          <Hint text={detail.lastFix?.hint} />
          <Score detail={detail} />
          <Findings findings={detail.findings} />
        </div>
        <Aside detail={detail} />
      </div>
    </Page>
  );
}

function Part({ title, text }: { title: string; text: string }) {
  return (
    <div>
      <h2>{title}</h2>
      {text ? <Prose text={text} /> : <p className="muted">None was given.</p>}
    </div>
  );
}

/** What to know before reading on: that it is closed, beyond a fix, or perhaps a false alarm. */
function Notices({ detail }: { detail: Detail }) {
  const { status, agentNotes, dismissedBy, dismissedUntil, referral, likelyNoise } = detail;
  if (isClosed(status)) {
    return (
      <Notice tone={status === "resolved" ? "good" : "accent"}>
        <strong>
          {STATUSES[status].label}
          {dismissedBy && ` by ${dismissedBy}`}
          {dismissedUntil && ` until ${inUtc(dismissedUntil)}`}
          {agentNotes ? ":" : "."}
        </strong>{" "}
        {agentNotes}
      </Notice>
    );
  }
  return (
    <>
      {referral && status !== "in_progress" && <Referral text={referral} />}
      {detail.setAside.map(({ standingRuleId, note, findingIds }) => (
        <Notice key={standingRuleId} tone="accent">
          <strong>{count(findingIds.length, "more finding")} set aside</strong> by {note}{" "}
          <Link href="/settings/rules">See the standing rules</Link>
        </Notice>
      ))}
      {likelyNoise && (
        <Notice tone="warn">
          <strong>A model thinks this is a false alarm.</strong> {likelyNoise}
        </Notice>
      )}
    </>
  );
}

function Referral({ text }: { text: string }) {
  const [need, ...cause] = text.split(": ");
  return (
    <Notice tone="accent">
      <strong>This {need}:</strong> {cause.join(": ")}.{" "}
      {need === "needs a model" && <Link href="/settings/model">Choose a model</Link>}
    </Notice>
  );
}
