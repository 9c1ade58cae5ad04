import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Card } from "../ui/Page";
import styles from "./Settings.module.css";

const WHAT_GOES =
  "Its findings, remediations, campaigns, uploads and tokens are deleted for good. Branches and pull requests stay.";

export function DeleteProject() {
  const [isAsking, setIsAsking] = useState(false);
  return (
    <Card title="Delete this project">
      <div className={styles.danger}>
        <p className="muted">{WHAT_GOES}</p>
        <Button look="danger" icon={Trash2} onClick={() => setIsAsking(true)}>
          Delete project
        </Button>
      </div>
      {isAsking && <Confirmation onClose={() => setIsAsking(false)} />}
    </Card>
  );
}

function Confirmation({ onClose }: { onClose: () => void }) {
  const projectId = useProjectId();
  const [typed, setTyped] = useState("");
  const remove = useAction({
    mutationFn: () =>
      body(api.DELETE("/api/projects/{projectId}", { params: { path: { projectId } } })),
    // A page load, so that nothing that was read of it is shown again.
    onSuccess: () => window.location.assign("/"),
  });
  return (
    <Dialog
      title="Delete this project?"
      confirm="Delete for good"
      look="danger"
      disabled={typed !== projectId}
      action={remove}
      onClose={onClose}
    >
      <p>{WHAT_GOES}</p>
      <TextField
        label={`Type ${projectId} to confirm`}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
    </Dialog>
  );
}
