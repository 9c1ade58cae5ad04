// The project's standing rules, each of which can be undone.

import { EyeOff } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import { api, body, type Schema } from "../api/client";
import { useProjectId, useResource } from "../api/project";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import styles from "../ui/Items.module.css";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { count, repositoryName } from "../ui/words";

type Rule = Schema["StandingRule"];

export function StandingRules() {
  const [undone, setUndone] = useState<Rule>();
  return (
    <Card title="Standing rules" flush>
      <Loaded query={useResource("standing-rules")}>
        {(rules) =>
          rules.length ? (
            <ul className={styles.items} aria-label="Standing rules">
              {rules.map((rule) => (
                <li key={rule.id}>
                  <EyeOff className="muted" />
                  <div>
                    <b>{subject(rule)}</b>
                    <div>{rule.reason}</div>
                    <small>{facts(rule)}</small>
                  </div>
                  <Button aria-label={`Undo ${subject(rule)}`} onClick={() => setUndone(rule)}>
                    Undo
                  </Button>
                </li>
              ))}
            </ul>
          ) : (
            <Empty icon={EyeOff} title="No standing rule">
              One sets aside the present and future findings of a scanner's rule or a path. Add it
              in a terminal, with <code>cypherfix rules add</code>.
            </Empty>
          )
        }
      </Loaded>
      {undone && <UndoDialog rule={undone} onClose={() => setUndone(undefined)} />}
    </Card>
  );
}

function subject({ rules, paths, repository }: Rule) {
  const where = paths.length ? ` in ${paths.join(", ")}` : "";
  const whose = repository ? ` of ${repositoryName(repository)}` : "";
  return `${rules.join(", ") || "Every rule"}${where}${whose}`;
}

function facts({ id, findings, author, until }: Rule) {
  const end = until && new Date(until).toLocaleString("en", { dateStyle: "long", timeZone: "UTC" });
  const parts = [`${count(findings, "finding")} set aside`, `by ${author}`];
  return [...parts, end && `until ${end} (UTC)`, id].filter(Boolean).join(" · ");
}

function UndoDialog({ rule, onClose }: { rule: Rule; onClose: () => void }) {
  const params = { path: { projectId: useProjectId(), id: rule.id } };
  const undo = useAction({
    mutationFn: () => body(api.DELETE("/api/projects/{projectId}/standing-rules/{id}", { params })),
    onSuccess: onClose,
  });
  return (
    <Dialog title="Undo this standing rule?" confirm="Undo" action={undo} onClose={onClose}>
      <p>
        {subject(rule)} sets aside {count(rule.findings, "finding")}. What no other rule covers, and
        nobody dismissed, returns to the backlog at once.
      </p>
    </Dialog>
  );
}
