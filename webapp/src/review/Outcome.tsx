// What came of a decision, or why nothing did.

import { X } from "lucide-react";
import { Link } from "wouter";
import { hasStatus } from "../api/cache";
import { Button } from "../ui/Button";
import { Notice } from "../ui/States";
import { count } from "../ui/words";
import type { Decided, Decision } from "./queue";
import styles from "./Review.module.css";

function named({ changes }: Decision) {
  return changes.length === 1 ? `“${changes[0]?.title}”` : count(changes.length, "change");
}

export function Outcome({ decided }: { decided: Decided }) {
  const { word, campaignIds } = decided;
  if (word === "reject") {
    return <Notice tone="accent">Rejected {named(decided)}. Its remediation stays open.</Notice>;
  }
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
            Could not {decision.word} {named(decision)}.{" "}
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
