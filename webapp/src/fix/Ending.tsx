// How a fix ended, what it changed, and what to do next.

import { useQuery } from "@tanstack/react-query";
import { GitBranch, GitPullRequest, Inbox, RotateCcw } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { isClosed } from "../api/states";
import { StartDialog } from "../campaigns/StartDialog";
import { AssuranceBadge } from "../changes/Assurance";
import { Diff } from "../changes/Diff";
import { sentence } from "../ui/advice";
import { Button, LinkButton } from "../ui/Button";
import { endingOf, STATUSES } from "../ui/labels";
import { Card, ExternalLink } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { Notice } from "../ui/States";
import styles from "./Fix.module.css";
import { VerdictChecks } from "./Gate";
import type { Logged } from "./story";

export function Ending({ ending, isDryRun }: { ending: Logged<"fix_ended">; isDryRun: boolean }) {
  const { remediation_id: id, outcome, reason, verdict, diff, branch, pr_url } = ending.fix;
  const [isRetrying, setIsRetrying] = useState(false);
  const now = useRemediationAfter(ending).data;
  const isPublished = outcome === "pr_created" || outcome === "branch_created";
  const hasPassed = verdict?.checks.every(({ result }) => result !== "failed");
  const isDraft = !verdict?.verified || Boolean(ending.fix.left_open?.length);
  const isOutdated =
    now && (isClosed(now.status) || (!isDryRun && now.lastFix?.outcome !== outcome));
  const isReady = outcome === "awaiting_review";

  const actions = (
    <>
      {verdict && hasPassed && <AssuranceBadge of={verdict} />}
      {isReady && !isOutdated && (
        <LinkButton look="primary" icon={Inbox} href={`/review?id=${id}`}>
          Open the review queue
        </LinkButton>
      )}
      {!isPublished && !isReady && !isOutdated && (
        <Button icon={RotateCcw} onClick={() => setIsRetrying(true)}>
          {isDryRun ? "Fix it" : "Try again"}
        </Button>
      )}
    </>
  );
  const { heading } = endingOf(outcome, ending.fix.never_began);
  return (
    <Card
      title={isDryRun && hasPassed ? "Dry run: nothing was published" : heading}
      actions={actions}
    >
      <div className={`stack ${styles.ending}`}>
        {isPublished && isDraft ? (
          <Notice tone="warn">
            <strong>A draft: read it with care before you merge it.</strong>
            <Prose text={sentence(reason)} />
          </Notice>
        ) : (
          <Prose text={sentence(reason)} />
        )}
        {(branch || pr_url) && (
          <div className={styles.places}>
            {pr_url && (
              <span>
                <GitPullRequest /> <ExternalLink href={pr_url}>{pr_url}</ExternalLink>
              </span>
            )}
            {branch && (
              <span>
                <GitBranch /> <code>{branch}</code>
              </span>
            )}
          </div>
        )}
        {isOutdated && (
          <Notice tone="accent">
            More has happened since. <Link href={`/remediations/${id}`}>The remediation</Link> now
            has the status “{STATUSES[now.status].label}”.
          </Notice>
        )}
        {diff && <Diff patch={diff} />}
        {verdict && <VerdictChecks verdict={verdict} harnesses={ending.fix.harnesses} />}
      </div>
      {isRetrying && (
        <StartDialog
          what={{ ids: [id] }}
          title={isDryRun ? "Fix this remediation" : "Fix it again"}
          perFix={ending.fix.out_of_budget ? undefined : ending.fix.needed?.usd}
          onClose={() => setIsRetrying(false)}
        />
      )}
    </Card>
  );
}

/** Under a key of its own, since a reading from before the ending would seem to contradict it. */
function useRemediationAfter({ fix, number }: Logged<"fix_ended">) {
  const path = { projectId: useProjectId(), id: fix.remediation_id };
  const params = { path, query: { transcript: false } };
  return useQuery({
    queryKey: [path.projectId, "remediation-after", path.id, number],
    queryFn: () => body(api.GET("/api/projects/{projectId}/remediations/{id}", { params })),
  });
}
