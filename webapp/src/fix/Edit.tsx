// A diff block, with the decision on it: asked for, given, or never made.

import { Check, FileDiff, X } from "lucide-react";
import { type MouseEvent, useEffect, useRef, useState } from "react";
import { BlockDiff } from "../changes/Diff";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Form } from "../ui/Field";
import { Notice } from "../ui/States";
import { Line } from "./Line";
import styles from "./Log.module.css";
import { MAX_MESSAGE_CHARS, useMessage, useStoredText } from "./messages";
import type { ItemOf } from "./story";

type Proposed = ItemOf<"block_proposed">;

export function Edit({ edit, isOpen }: { edit: Proposed; isOpen: boolean }) {
  const { block, decision } = edit;
  const badge = badgeOf(edit);
  const actions = isOpen ? (
    <Decision blockId={block.block_id} />
  ) : (
    badge && (
      <>
        <Badge {...badge} />
        {decision?.by && decision.reason}
      </>
    )
  );
  return (
    <Line icon={FileDiff} tone={isOpen ? "warn" : badge?.tone} at={edit.at}>
      <fieldset
        id={block.block_id}
        className={styles.edit}
        aria-label={`Edit to ${block.file_path}`}
        data-waits={isOpen || undefined}
        tabIndex={-1}
      >
        <BlockDiff block={block} actions={actions} />
      </fieldset>
    </Line>
  );
}

export function goToEdit({ block }: Proposed) {
  const edit = document.getElementById(block.block_id);
  edit?.focus({ preventScroll: true });
  edit?.scrollIntoView({ block: "start" });
}

function badgeOf({ block, decision }: Proposed) {
  if (block.status === "accepted") return null; // it needed nobody's word
  if (!decision) return { tone: "muted", label: "Never decided" } as const;
  if (decision.by === null) return { tone: "bad", label: "No answer in time" } as const;
  return decision.accepted
    ? ({ tone: "good", label: `Accepted by ${decision.by}` } as const)
    : ({ tone: "bad", label: `Rejected by ${decision.by}` } as const);
}

function Decision({ blockId }: { blockId: string }) {
  const [reason, setReason] = useStoredText(blockId);
  const [chosen, choose] = useState("");
  const { submit, isBusy, failure } = useMessage();
  const form = useRef<HTMLFormElement>(null);

  // The edit gets the focus and not its button, so that no stray key can accept it.
  useEffect(() => {
    if (!document.activeElement?.matches("body, main, fieldset:not([data-waits])")) return;
    form.current?.closest("fieldset")?.focus({ preventScroll: true });
  }, []);

  function decide(decision: "accept" | "reject") {
    if (isBusy) return;
    choose(decision);
    submit("block_decision", {
      block_id: blockId,
      decision,
      ...(decision === "reject" && { reason }),
    });
  }

  // The next edit's button can appear under the pointer between the two clicks of a double click.
  const accept = ({ detail }: MouseEvent) => detail < 2 && decide("accept");

  return (
    <Form ref={form} className={styles.decision} onSubmit={() => decide("reject")}>
      {failure && <Notice tone="bad">{failure}</Notice>}
      <div className="row">
        <Button look="good" icon={Check} busy={isBusy && chosen === "accept"} onClick={accept}>
          Accept
        </Button>
        <input
          aria-label="Reason for rejecting"
          placeholder="Or say why not"
          autoComplete="off"
          maxLength={MAX_MESSAGE_CHARS}
          readOnly={isBusy}
          value={reason}
          onChange={(event) => setReason(event.target.value)}
        />
        <Button type="submit" look="danger" icon={X} busy={isBusy && chosen === "reject"}>
          Reject
        </Button>
      </div>
    </Form>
  );
}
