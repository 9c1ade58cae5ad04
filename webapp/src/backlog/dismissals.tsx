// Dismissing remediations, and reopening those that are dismissed or resolved.

import { useState } from "react";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { count } from "../ui/words";
import { DAY_MS, isoDay } from "./trend";

interface Props {
  ids: string[];
  onClose: () => void;
  /** Called before `onClose`, if they were dismissed. */
  onDismissed?: () => void;
}

export function DismissDialog({ ids, onClose, onDismissed }: Props) {
  const projectId = useProjectId();
  const [reason, setReason] = useState("");
  const [until, setUntil] = useState("");
  const dismiss = useAction({
    mutationFn: () =>
      body(
        api.POST("/api/projects/{projectId}/dismissals", {
          params: { path: { projectId } },
          body: { ids, reason: reason.trim(), until: until || null },
        }),
      ),
    onSuccess() {
      onDismissed?.();
      onClose();
    },
  });
  return (
    <Dialog
      title={`Dismiss ${count(ids.length, "remediation")}`}
      confirm="Dismiss"
      action={dismiss}
      onClose={onClose}
    >
      <p className="muted">
        A dismissal outlasts later triages, and can be undone. It stops a running fix and drops a
        change that waits for review.
      </p>
      <TextField
        label="Reason"
        hint="Kept on record with your name."
        placeholder="False positive, accepted risk, test code…"
        maxLength={1000}
        spellCheck
        value={reason}
        onChange={(event) => setReason(event.target.value)}
      />
      <TextField
        label="Until (optional)"
        hint="The dismissal ends at the start of that day, in UTC."
        type="date"
        min={isoDay(Date.now() + DAY_MS)}
        value={until}
        onChange={(event) => setUntil(event.target.value)}
      />
    </Dialog>
  );
}

export function useReopening(onReopened?: (ids: string[]) => void) {
  const params = { path: { projectId: useProjectId() } };
  return useAction({
    mutationFn: (ids: string[]) =>
      body(api.POST("/api/projects/{projectId}/dismissals", { params, body: { ids, undo: true } })),
    onSuccess: (_, ids) => onReopened?.(ids),
  });
}
