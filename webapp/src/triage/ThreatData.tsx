import { RefreshCw } from "lucide-react";
import { useAction } from "../api/action";
import { api, body, type Schema } from "../api/client";
import { useProjectId, useResource } from "../api/project";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Fact, Facts } from "../ui/Facts";
import { Card } from "../ui/Page";
import { Loaded, Notice, Refusal } from "../ui/States";
import { count } from "../ui/words";
import styles from "./Triage.module.css";

const FEEDS = [
  ["kev", "CISA KEV"],
  ["epss", "EPSS"],
  ["osv", "OSV"],
] as const;

export function ThreatData() {
  const params = { path: { projectId: useProjectId() } };
  const held = useResource("threats");
  const update = useAction({
    mutationFn: () => body(api.POST("/api/projects/{projectId}/threats/update", { params })),
  });
  const done = update.data;
  return (
    <Card
      title="Threat data"
      actions={
        <Button icon={RefreshCw} busy={update.isPending} onClick={() => update.mutate()}>
          Update
        </Button>
      }
    >
      <div className="stack">
        <Loaded query={held}>
          {(feeds) => (
            <Facts look="spread">
              {FEEDS.map(([key, label]) => (
                <Fact key={key} name={label}>
                  <Age feed={feeds[key]} />
                </Fact>
              ))}
            </Facts>
          )}
        </Loaded>
        <p className={styles.small}>
          It helps rank CVEs, and a triage never fetches it. Updating asks its publishers, and sends
          OSV the ids of this project's advisories.
        </p>
        <Refusal error={update.error} />
        {done && (
          <Notice tone={done.failures.length ? "warn" : "good"}>
            {[...done.failures, ...done.notes].map((line) => (
              <p key={line}>{forBrowser(line)}</p>
            ))}
            {count(done.changed, "finding")} changed.
          </Notice>
        )}
      </div>
    </Card>
  );
}

function Age({ feed }: { feed: Schema["HeldFeed"] | null }) {
  if (!feed) return <span className="muted">None held</span>;
  const age = feed.ageDays ? `${count(feed.ageDays, "day")} old` : "Of today";
  return feed.stale ? <Badge tone="warn" label={`Stale: ${age}`} /> : age;
}
