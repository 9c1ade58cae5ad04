// What a campaign leaves behind: how its branches fared together, and its report.

import { Download } from "lucide-react";
import { useProjectId } from "../api/project";
import { forBrowser } from "../ui/advice";
import { Badge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { Card } from "../ui/Page";
import { repositoryName } from "../ui/words";
import styles from "./Campaign.module.css";
import type { Merge } from "./timeline";

const TONES = { failed: "bad", skipped: "muted", passed: "good" } as const;
const FORMATS = { markdown: "Markdown", csv: "CSV", json: "JSON" };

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
