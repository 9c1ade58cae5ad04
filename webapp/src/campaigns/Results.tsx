// What a campaign leaves behind: where its fixes stand, how they fared together, and its report.

import { Download, ListChecks } from "lucide-react";
import { useProjectId } from "../api/project";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { FIX_STATES } from "../ui/labels";
import { Card } from "../ui/Page";
import { number, repositoryName } from "../ui/words";
import styles from "./Campaign.module.css";
import type { Progress } from "./progress";
import type { Merge } from "./timeline";

const TONES = { failed: "bad", skipped: "muted", passed: "good" } as const;
const FORMATS = { markdown: "Markdown", csv: "CSV", json: "JSON" };

export function Standing({ now }: { now: Progress["now"] }) {
  const states = Object.values(now).map(({ state }) => state);
  if (!states.length) return null;
  const review = states.includes("awaiting_review") && (
    <LinkButton href="/review" icon={ListChecks}>
      Review queue
    </LinkButton>
  );
  return (
    <Card title="As of now" actions={review} flush>
      <ul className={styles.standing}>
        {Object.entries(FIX_STATES).map(([state, { label, tone }]) => {
          const n = states.filter((one) => one === state).length;
          return (
            n > 0 && (
              <li key={state}>
                <Badge tone={tone} label={label} /> {number(n)}
              </li>
            )
          );
        })}
      </ul>
    </Card>
  );
}

export function Merges({ merges }: { merges: Merge[] }) {
  if (!merges.length) return null;
  const worstFirst = Object.keys(TONES).flatMap((result) =>
    merges.filter(({ check }) => check.result === result),
  );
  return (
    <Card title="Branches merged together" flush>
      <ul className={styles.merges}>
        {worstFirst.map(({ repository, branches, check }) => (
          <li key={repository}>
            <div>
              <b title={repository}>{repositoryName(repository)}</b>
              <Badge tone={TONES[check.result]} label={`Tests ${check.result}`} />
            </div>
            <p className="muted">
              With {branches} fix branches merged: {forBrowser(check.detail)}
            </p>
            {check.output && (
              <details>
                <summary>Output</summary>
                <pre>{check.output}</pre>
              </details>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Report({ campaignId }: { campaignId: string }) {
  const address = `/api/projects/${useProjectId()}/campaigns/${campaignId}/report`;
  return (
    <Card title="Report">
      <div className="row">
        {Object.entries(FORMATS).map(([format, label]) => (
          <LinkButton key={format} download icon={Download} href={`${address}?format=${format}`}>
            {label}
          </LinkButton>
        ))}
      </div>
    </Card>
  );
}
