// The dialogs that confirm a decision, and the notices of its result.

import { PencilLine, X } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { hasStatus } from "../api/cache";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Notice } from "../ui/States";
import { count } from "../ui/words";
import { type Decided, type Decision, type Row, useDecision } from "./queue";
import styles from "./Review.module.css";
import { ReviseDialog } from "./ReviseDialog";

interface AcceptAllProps {
  verified: Row[];
  onDecided: (decided: Decided) => void;
  onClose: () => void;
}

/** It accepts the changes that it lists, and none that arrives while it is open. */
export function AcceptAllDialog({ verified, onDecided, onClose }: AcceptAllProps) {
  const [listed, setListed] = useState(verified);
  const acceptance = useDecision((decided) => {
    onDecided(decided);
    onClose();
  });
  const accept = () => acceptance.mutate({ verb: "accept", changes: listed });
  const isOutdated = hasStatus(acceptance.error, 409);

  function listAgain() {
    acceptance.reset();
    if (verified.length) setListed(verified);
    else onClose();
  }

  return (
    <Dialog
      title="Accept all verified changes"
      confirm={`Accept ${count(listed.length, "change")}`}
      look="good"
      disabled={isOutdated}
      action={{ mutate: accept, isPending: acceptance.isPending }}
      onClose={onClose}
    >
      <p>
        These are published as pull requests, or as branches where a repository has no forge.
        Verified means that the gate's tests and scans back a change, not that anyone has read it.
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard */}
      <ul className={styles.listed} tabIndex={0} aria-label="Changes to accept">
        {listed.map((row) => (
          <li key={row.remediationId}>
            {row.title}
            {row.leftOpen.length > 0 && <Badge tone="warn" label="Partial" />}
          </li>
        ))}
      </ul>
      <Undecided error={acceptance.error} decision={acceptance.variables} />
      {isOutdated && <Button onClick={listAgain}>List those that wait now</Button>}
    </Dialog>
  );
}

interface RejectProps {
  change: Row;
  onDecided: (decided: Decided) => void;
  onClose: () => void;
}

export function RejectDialog({ change, onDecided, onClose }: RejectProps) {
  const [reason, setReason] = useState("");
  const rejection = useDecision(onDecided);
  const reject = () =>
    rejection.mutate({ verb: "reject", changes: [change], reason: reason.trim() });
  return (
    <Dialog
      title="Reject this change"
      confirm="Reject"
      look="danger"
      action={{ mutate: reject, isPending: rejection.isPending }}
      onClose={onClose}
    >
      <p>
        The change for <strong>{change.title}</strong> leaves the queue. The remediation stays open,
        and a model can revise the change by your reason.
      </p>
      <TextField
        label="Reason"
        hint="It is kept in the remediation's notes."
        required
        maxLength={1000}
        value={reason}
        onChange={(event) => setReason(event.target.value)}
      />
      <Undecided error={rejection.error} decision={rejection.variables} />
    </Dialog>
  );
}

function named({ changes }: Decision) {
  return changes.length === 1 ? `“${changes[0]?.title}”` : count(changes.length, "change");
}

export function Outcome({ decided }: { decided: Decided }) {
  const { verb, campaignIds } = decided;
  if (verb === "reject") return <Rejected decided={decided} />;
  return (
    <Notice tone="good">
      <div className="row">
        Accepted {named(decided)}.
        {campaignIds.map((id, index) => (
          <Link key={id} href={`/campaigns/${id}`}>
            Follow the publishing
            {campaignIds.length > 1 && ` (${index + 1} of ${campaignIds.length})`}
          </Link>
        ))}
      </div>
    </Notice>
  );
}

function Rejected({ decided }: { decided: Decided }) {
  const [isRevising, setIsRevising] = useState(false);
  const [id = ""] = decided.remediationIds;
  return (
    <>
      <Notice tone="accent">
        <div className={styles.spread}>
          Rejected {named(decided)}. Its remediation stays open.
          <Button icon={PencilLine} onClick={() => setIsRevising(true)}>
            Revise
          </Button>
        </div>
      </Notice>
      {isRevising && <ReviseDialog id={id} onClose={() => setIsRevising(false)} />}
    </>
  );
}

interface UndecidedProps {
  error: Error | null;
  decision?: Decision;
  onClose?: () => void;
}

export function Undecided({ error, decision, onClose }: UndecidedProps) {
  if (!error || !decision) return null;
  return (
    <Notice tone="bad">
      <div className={styles.spread}>
        <div>
          <p>
            Could not {decision.verb} {named(decision)}.{" "}
            {hasStatus(error, 409) &&
              "The queue has changed since you saw it, so nothing was decided."}
          </p>
          <p className="muted">{error.message}</p>
        </div>
        {onClose && (
          <Button look="quiet" icon={X} aria-label="Close the notice" onClick={onClose} />
        )}
      </div>
    </Notice>
  );
}
