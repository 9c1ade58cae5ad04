// Asks why a change is rejected.

import { useState } from "react";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Undecided } from "./Outcome";
import { type Decided, type Row, useDecision } from "./queue";

interface Props {
  change: Row;
  onDecided: (decided: Decided) => void;
  onClose: () => void;
}

export function RejectDialog({ change, onDecided, onClose }: Props) {
  const [reason, setReason] = useState("");
  const rejection = useDecision(onDecided);
  return (
    <Dialog
      title="Reject this change"
      action={
        <Button type="submit" look="danger" busy={rejection.isPending}>
          Reject
        </Button>
      }
      onSubmit={() =>
        rejection.mutate({ word: "reject", changes: [change], reason: reason.trim() })
      }
      onClose={onClose}
    >
      <p>
        The change for <strong>{change.title}</strong> is dropped. The remediation stays open, and
        can be fixed again.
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
