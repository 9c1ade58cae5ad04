// A project's repositories, with the dialogs that edit and remove one.

import { BookMarked, Folder, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Field, Pair, SelectField, TextField } from "../ui/Field";
import styles from "../ui/Items.module.css";
import { Refusal } from "../ui/States";
import { capitalised, entries, repositoryName } from "../ui/words";
import { differing } from "./draft";

type Repository = Schema["Repository"];

const IMPORTANCES: Schema["Importance"][] = ["critical", "high", "normal", "low"];

export function RepositoryList({ rows, framed }: { rows: Repository[]; framed?: boolean }) {
  const [edited, setEdited] = useState<Repository>();
  const [removed, setRemoved] = useState<string>();
  return (
    <>
      <ul className={styles.items} data-framed={framed} aria-label="Repositories">
        {rows.map((row) => {
          const name = repositoryName(row.name);
          const Icon = row.url.startsWith("/") ? Folder : BookMarked;
          const importance = row.importance !== "normal" && `${row.importance} importance`;
          return (
            <li key={row.name}>
              <Icon className="muted" />
              <div>
                <b>{name}</b>
                <small>{[importance, row.branch, row.url].filter(Boolean).join(" · ")}</small>
              </div>
              <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setEdited(row)} />
              <IconButton
                icon={Trash2}
                label={`Remove ${name}`}
                onClick={() => setRemoved(row.name)}
              />
            </li>
          );
        })}
      </ul>
      {edited && <RepositoryDialog row={edited} onClose={() => setEdited(undefined)} />}
      {removed && <Removal name={removed} onClose={() => setRemoved(undefined)} />}
    </>
  );
}

function Removal({ name, onClose }: { name: string; onClose: () => void }) {
  const params = { path: { projectId: useProjectId() }, query: { name } };
  const remove = useAction({
    mutationFn: () => body(api.DELETE("/api/projects/{projectId}/repositories", { params })),
    onSuccess: onClose,
  });
  return (
    <Dialog
      title={`Remove ${repositoryName(name)}?`}
      confirm="Remove"
      look="danger"
      action={remove}
      onClose={onClose}
    >
      <p>Its branches and remediations stay, but none can be fixed until it is added again.</p>
    </Dialog>
  );
}

function asTyped({ name, url, services, reports, ...texts }: Repository) {
  return { ...texts, services: services.join(", "), reports: reports.join("\n") };
}

function RepositoryDialog({ row, onClose }: { row: Repository; onClose: () => void }) {
  const params = { path: { projectId: useProjectId() } };
  const [typed, setTyped] = useState(asTyped(row));
  const save = useAction({
    // Only what changed is sent: a path that a command set may lie outside the allowed folders.
    mutationFn() {
      const { services, reports, ...texts } = differing(typed, asTyped(row));
      const change = {
        ...texts,
        repository: row.name,
        services: services === undefined ? undefined : entries(services),
        reports: reports === undefined ? undefined : entries(reports, /\n/),
      };
      return body(api.POST("/api/projects/{projectId}/repositories", { params, body: change }));
    },
    onSuccess: onClose,
  });
  const bound = (name: keyof typeof typed) => ({
    value: typed[name] ?? "",
    onChange: (event: { target: { value: string } }) =>
      setTyped({ ...typed, [name]: event.target.value }),
  });
  const text = (name: keyof typeof typed, label: string, hint: string) => (
    <TextField label={label} hint={hint} {...bound(name)} />
  );
  return (
    <Dialog
      title={`Edit ${repositoryName(row.name)}`}
      confirm="Save"
      action={{ mutate: save.mutate, isPending: save.isPending }}
      onClose={onClose}
    >
      <Refusal error={save.error} />
      <Pair>
        {text("branch", "Base branch", "Left empty, the repository's own default.")}
        <SelectField label="Importance" hint="It ranks its remediations." {...bound("importance")}>
          {IMPORTANCES.map((level) => (
            <option key={level} value={level}>
              {capitalised(level)}
            </option>
          ))}
        </SelectField>
      </Pair>
      <Field
        label="Reports"
        hint="Paths or globs on the server, one on each line. They are read in place of a scan."
      >
        {(ids) => <textarea rows={2} spellCheck={false} {...ids} {...bound("reports")} />}
      </Field>
      <Pair>
        {text("testCommand", "Test command", "Left empty, it is detected.")}
        {text("setupCommand", "Set-up command", "Readies a checkout for its tests.")}
        {text("venv", "Python environment", "A path on the server, for its tests.")}
        {text("services", "Services", "Each HOST:PORT that its tests may reach.")}
        {text("image", "Docker image", "Its own, for the Docker sandbox.")}
        {text("runtime", "Docker runtime", "Such as gVisor's runsc.")}
        {text("scanCommand", "Scan command", "A scanner for the gate. It writes SARIF.")}
        {text("semgrepRules", "Semgrep rules", "In the repository, or on the server.")}
      </Pair>
    </Dialog>
  );
}
