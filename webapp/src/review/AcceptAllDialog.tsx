// Confirms the verified changes that it lists, and no change that arrives while it is open.

import { useState } from "react";
import { hasStatus } from "../api/cache";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { count } from "../ui/words";
import { Undecided } from "./Outcome";
import { type Decided, type Row, useDecision } from "./queue";
import styles from "./Review.module.css";

interface Props {
  verified: Row[];
  onDecided: (decided: Decided) => void;
  onClose: () => void;
}

export function AcceptAllDialog({ verified, onDecided, onClose }: Props) {
  const [listed, setListed] = useState(verified);
  const acceptance = useDecision((decided) => {
    onDecided(decided);
    onClose();
  });
  const isOutdated = hasStatus(acceptance.error, 409);

  function listAgain() {
    acceptance.reset();
    if (verified.length) setListed(verified);
    else onClose();
  }

  return (
    <Dialog
      title="Accept all verified changes"
      action={
        <Button type="submit" look="good" busy={acceptance.isPending} disabled={isOutdated}>
          Accept {count(listed.length, "change")}
        </Button>
      }
      onSubmit={() => acceptance.mutate({ word: "accept", changes: listed })}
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
