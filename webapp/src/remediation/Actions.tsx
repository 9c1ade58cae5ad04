// What can be done next with a remediation, in the state that it is in.

import { Activity, BellOff, GitPullRequest, PencilLine, RotateCcw, Wrench } from "lucide-react";
import { useState } from "react";
import { isClosed } from "../api/states";
import { DismissDialog, useReopening } from "../backlog/dismissals";
import { StartDialog } from "../campaigns/StartDialog";
import { fixHref } from "../fix/address";
import { ReviseDialog } from "../review/ReviseDialog";
import { Button, LinkButton } from "../ui/Button";
import { Refusal } from "../ui/States";
import type { Detail } from "./detail";

export function Actions({ detail }: { detail: Detail }) {
  const ids = [detail.id];
  const [dialog, setDialog] = useState<"fix" | "revise" | "dismiss">();
  const close = () => setDialog(undefined);
  const reopen = useReopening();
  // One button for both, so that it keeps the focus.
  const ruling = isClosed(detail.status)
    ? { icon: RotateCcw, children: "Reopen", onClick: () => reopen.mutate(ids) }
    : { icon: BellOff, children: "Dismiss", onClick: () => setDialog("dismiss") };
  return (
    <>
      <Refusal error={reopen.error} />
      <Button {...ruling} busy={reopen.isPending} />
      {detail.revisable && !isClosed(detail.status) && detail.status !== "in_progress" && (
        <Button icon={PencilLine} onClick={() => setDialog("revise")}>
          Revise
        </Button>
      )}
      {!isClosed(detail.status) && <NextStep detail={detail} onFix={() => setDialog("fix")} />}
      {dialog === "dismiss" && <DismissDialog ids={ids} onClose={close} />}
      {dialog === "revise" && <ReviseDialog id={detail.id} onClose={close} />}
      {dialog === "fix" && (
        <StartDialog what={{ ids }} title="Fix this remediation" onClose={close} />
      )}
    </>
  );
}

function NextStep({ detail, onFix }: { detail: Detail; onFix: () => void }) {
  const { id, status, agentSessionId, lastFix, referral, fixBranch } = detail;
  if (status === "in_progress" && agentSessionId) {
    return (
      <LinkButton look="primary" icon={Activity} href={fixHref(agentSessionId, id)}>
        Follow the fix
      </LinkButton>
    );
  }
  if (lastFix?.outcome === "awaiting_review") {
    return (
      <LinkButton look="primary" icon={GitPullRequest} href={`/review?id=${id}`}>
        Review the change
      </LinkButton>
    );
  }
  if (referral || status === "pr_created") return null;
  return (
    <Button look={fixBranch ? "plain" : "primary"} icon={Wrench} onClick={onFix}>
      {fixBranch ? "Fix again" : "Fix"}
    </Button>
  );
}
