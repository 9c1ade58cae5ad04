// How the last fix ended, and what became of its branch and pull request.

import { GitBranch, GitPullRequest } from "lucide-react";
import { Link } from "wouter";
import { AssuranceBadge } from "../changes/Assurance";
import { Checks } from "../changes/Checks";
import { Diff } from "../changes/Diff";
import { fixHref } from "../fix/address";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { endingOf, type Label } from "../ui/labels";
import { Card, ExternalLink } from "../ui/Page";
import { Prose } from "../ui/Prose";
import type { Detail } from "./detail";
import styles from "./LastFix.module.css";

type Labels = Record<string, Label | undefined>;

const PULLS: Labels = {
  open: { label: "Open", tone: "good" },
  merged: { label: "Merged", tone: "accent" },
  closed: { label: "Closed", tone: "muted" },
};

const CI: Labels = {
  passed: { label: "CI passed", tone: "good" },
  pending: { label: "CI running", tone: "warn" },
  failed: { label: "CI failed", tone: "bad" },
  unknown: { label: "CI unknown", tone: "muted" },
};

export function LastFix({ detail }: { detail: Detail }) {
  const { lastFix: fix, lastCampaignId, fixBranch, prUrl } = detail;
  // The notice at the top says the same.
  const wasReferred = fix?.outcome === "skipped" && fix.reason === detail.referral;
  const hasEnded = fix ? !wasReferred : lastCampaignId && detail.status !== "in_progress";
  if (!hasEnded && !fixBranch && !prUrl) return null;
  return (
    <Card title="Last fix" actions={<Sessions detail={detail} />}>
      <div className={styles.fix}>
        {fix && (
          <div className="row">
            <Badge {...endingOf(fix.outcome, fix.neverBegan)} />
            {fix.diff && fix.outcome !== "failed" && <AssuranceBadge of={fix} />}
            <Prose
              text={forBrowser(fix.reason).replace(
                /^(verified|regression-tested|not verified): /,
                "",
              )}
            />
          </div>
        )}
        {fixBranch || prUrl ? (
          <Published detail={detail} />
        ) : (
          !fix && <p className="muted">No change from it is kept.</p>
        )}
        {fix?.diff && <Diff patch={fix.diff} />}
        {fix && Object.keys(fix.checks).length > 0 && (
          <Checks checks={fix.checks} harnesses={fix.harnesses} />
        )}
      </div>
    </Card>
  );
}

/** A change that waited for review was written in one campaign, and published in another. */
function Sessions({ detail: { id, lastCampaignId, modelCampaignId } }: { detail: Detail }) {
  return (
    <div className={styles.sessions}>
      {modelCampaignId && modelCampaignId !== lastCampaignId && (
        <Link href={fixHref(modelCampaignId, id)}>See the model's work</Link>
      )}
      {lastCampaignId && <Link href={fixHref(lastCampaignId, id)}>See the session</Link>}
    </div>
  );
}

function Published({ detail: { fixBranch, prUrl, prStatus, ciStatus } }: { detail: Detail }) {
  const [pull, ci] = [PULLS[prStatus], CI[ciStatus]];
  const number = /\/pulls?\/(\d+)$/.exec(prUrl)?.[1];
  return (
    <div className={styles.published}>
      {prUrl && (
        <div className="row">
          <GitPullRequest className="muted" />
          <ExternalLink href={prUrl}>Pull request{number && ` #${number}`}</ExternalLink>
          {pull && <Badge {...pull} />}
          {ci && <Badge {...ci} />}
        </div>
      )}
      {fixBranch && (
        <div className="row">
          <GitBranch className="muted" role="img" aria-label="Branch" />
          <code>{fixBranch}</code>
        </div>
      )}
    </div>
  );
}
