import { CircleAlert, Trash2, Upload, X } from "lucide-react";
import { useRef, useState } from "react";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId, useResource } from "../api/project";
import { Badge } from "../ui/Badge";
import { Button, IconButton, Spinner } from "../ui/Button";
import list from "../ui/Items.module.css";
import { Loaded, Refusal } from "../ui/States";
import { Time } from "../ui/Time";
import type { Plan, PlannedReport } from "./plan";
import styles from "./Triage.module.css";
import { clearRefusal, useUpload } from "./uploading";

export function Uploads({ plan }: { plan: Plan }) {
  const projectId = useProjectId();
  const upload = useUpload();
  const remove = useAction({
    mutationFn: (name: string) =>
      body(
        api.DELETE("/api/projects/{projectId}/reports/{name}", {
          params: { path: { projectId, name } },
        }),
      ),
  });

  function take(files: File[]) {
    for (const { id, name, refusal } of plan.pending) {
      if (refusal && files.some((file) => file.name === name)) clearRefusal(id);
    }
    files.forEach(upload);
  }

  return (
    <>
      <DropZone onFiles={take} />
      <Loaded query={useResource("reports")}>
        {() =>
          plan.pending.length + plan.reports.length > 0 && (
            <ul className={list.items} data-framed aria-label="Reports">
              {plan.pending.map(({ id, name, refusal }) => (
                <li key={id}>
                  {refusal ? <CircleAlert className={styles.bad} /> : <Spinner />}
                  <div>
                    <b>{name}</b>
                    {refusal ? (
                      <p role="alert" className={styles.bad}>
                        {refusal.replace(`${name}: `, "Refused: ")}
                      </p>
                    ) : (
                      <small>Uploading</small>
                    )}
                  </div>
                  {refusal && (
                    <IconButton icon={X} label={`Clear ${name}`} onClick={() => clearRefusal(id)} />
                  )}
                </li>
              ))}
              {plan.reports.map((report) => (
                <Row
                  key={report.key}
                  report={report}
                  plan={plan}
                  onDelete={() => remove.mutate(report.name)}
                />
              ))}
            </ul>
          )
        }
      </Loaded>
      <Refusal error={remove.error} />
    </>
  );
}

function Row(props: { report: PlannedReport; plan: Plan; onDelete: () => void }) {
  const { report, plan, onDelete } = props;
  const { name, size, uploadedAt, triagedAt, isTicked, about } = report;
  const asksRepository = isTicked && plan.repositories.length > 1;
  return (
    <li>
      <input
        type="checkbox"
        aria-label={`Read ${name}`}
        checked={isTicked}
        onChange={({ target }) => plan.chooseFor(report, { isTicked: target.checked })}
      />
      <div>
        <b>{name}</b>
        <small>
          {bytes(size)} · uploaded <Time at={uploadedAt} />
          {triagedAt && ` · triaged${report.repository ? ` for ${report.repository}` : ""}`}
        </small>
        {asksRepository && (
          <select
            className={styles.about}
            aria-label={`Repository of ${name}`}
            value={about}
            onChange={({ target }) => plan.chooseFor(report, { about: target.value })}
          >
            <option value="">Whichever it is about</option>
            {plan.repositories.map((repository) => (
              <option key={repository}>{repository}</option>
            ))}
          </select>
        )}
      </div>
      {!triagedAt && <Badge tone="accent" label="New" />}
      <IconButton icon={Trash2} label={`Delete ${name}`} onClick={onDelete} />
    </li>
  );
}

function DropZone({ onFiles }: { onFiles: (files: File[]) => void }) {
  const input = useRef<HTMLInputElement>(null);
  const [isOver, setIsOver] = useState(false);
  return (
    <fieldset
      className={styles.drop}
      aria-label="Drop reports here"
      data-over={isOver || undefined}
      onDragOver={(event) => {
        event.preventDefault();
        setIsOver(true);
      }}
      onDragLeave={() => setIsOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setIsOver(false);
        onFiles([...event.dataTransfer.files]);
      }}
    >
      <div className="row">
        Drop reports here, or
        <Button icon={Upload} onClick={() => input.current?.click()}>
          Choose files
        </Button>
      </div>
      <small>
        SARIF, a scanner's own report or a RedAmon export. The format is told from the content.
      </small>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          target.value = ""; // so that the same file can be chosen again
        }}
      />
    </fieldset>
  );
}

function bytes(size: number) {
  return size < 2 ** 20 ? `${Math.ceil(size / 2 ** 10)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
}
