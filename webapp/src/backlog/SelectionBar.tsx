// What can be done with the ticked rows, at the foot of the window.

import { BellOff, RotateCcw, Wrench, X } from "lucide-react";
import { useState } from "react";
import { isClosed } from "../api/states";
import { StartDialog } from "../campaigns/StartDialog";
import { Button } from "../ui/Button";
import { Refusal } from "../ui/States";
import { useKeys } from "../ui/useKeys";
import { count, number } from "../ui/words";
import styles from "./Backlog.module.css";
import { DismissDialog, useReopening } from "./dismissals";
import { MAX_IDS } from "./rows";
import type { Selection } from "./useSelection";

export function SelectionBar({ selection, total }: { selection: Selection; total: number }) {
  const [asking, setAsking] = useState<"fix" | "dismiss" | null>(null);
  const [done, setDone] = useState<{ said: string; undo?: string[] } | null>(null);
  const reopen = useReopening((ids) => {
    selection.clear();
    setDone({ said: `${number(ids.length)} reopened` });
  });

  const { chosen, isReading } = selection;
  const { size } = chosen;
  const open: string[] = [];
  const closed: string[] = [];
  for (const [id, status] of chosen) (isClosed(status) ? closed : open).push(id);
  const some = (ids: string[]) => (ids.length < size ? ` ${number(ids.length)}` : "");
  const error = selection.error ?? reopen.error;
  const undo = done?.undo;
  const said = isReading ? "Selecting…" : size ? `${number(size)} selected` : done?.said;

  function close() {
    selection.clear();
    reopen.reset();
    setDone(null);
  }

  if ((size || isReading) && done) setDone(null);
  useKeys({ Escape: said || error ? close : undefined });

  return (
    <div className={styles.foot}>
      <Refusal error={error} />
      <section className={styles.bar} aria-label="Selection" hidden={!said}>
        <strong role="status">{said}</strong>
        {size > 0 && size < Math.min(total, MAX_IDS) && (
          <Button look="quiet" busy={isReading} onClick={selection.addAll}>
            Select {total > MAX_IDS ? `the first ${number(MAX_IDS)}` : `all ${number(total)}`}
          </Button>
        )}
        {open.length > 0 && (
          <>
            <Button
              look="primary"
              icon={Wrench}
              disabled={isReading}
              onClick={() => setAsking("fix")}
            >
              Fix{some(open)}
            </Button>
            <Button icon={BellOff} disabled={isReading} onClick={() => setAsking("dismiss")}>
              Dismiss{some(open)}
            </Button>
          </>
        )}
        {(closed.length > 0 || undo) && (
          <Button
            icon={RotateCcw}
            busy={reopen.isPending}
            disabled={isReading}
            onClick={() => reopen.mutate(undo ?? closed)}
          >
            Reopen{some(closed)}
          </Button>
        )}
        <Button look="quiet" icon={X} aria-label="Clear the selection" onClick={close} />
      </section>
      {asking === "fix" && (
        <StartDialog
          what={{ ids: open }}
          title={`Fix ${count(open.length, "remediation")}`}
          onClose={() => setAsking(null)}
        />
      )}
      {asking === "dismiss" && (
        <DismissDialog
          ids={open}
          onClose={() => setAsking(null)}
          onDismissed={() => {
            selection.clear();
            setDone({ said: `${number(open.length)} dismissed`, undo: open });
          }}
        />
      )}
    </div>
  );
}
