// The side column. A fact that is not known is left out.

import { isClosed } from "../api/states";
import { Badge } from "../ui/Badge";
import { Fact, Facts } from "../ui/Facts";
import { Time } from "../ui/Time";
import { capitalised, count, number, repositoryName } from "../ui/words";
import styles from "./Aside.module.css";
import { assetNames, type Detail } from "./detail";
import { Names } from "./Names";

const CHANCE = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

export function Aside({ detail }: { detail: Detail }) {
  const { targetRepo, cvssScore, epss, agentNotes, mergedIds } = detail;
  // A closed one says its notes at the top, and a fix says its own reason.
  const hasOwnNotes = !isClosed(detail.status) && agentNotes !== detail.lastFix?.reason;
  return (
    <aside className={styles.aside} aria-label="Facts">
      <Facts look="spread">
        <Fact name="Repository">
          {targetRepo ? <span title={targetRepo}>{repositoryName(targetRepo)}</span> : "None"}
        </Fact>
        <Fact name="Base branch">{targetRepo && <code>{detail.targetBranch}</code>}</Fact>
        <Listed name="Files" names={detail.files} />
        <Listed name="Code owners" names={detail.owners} />
        <Listed name="Assets" names={assetNames(detail.affectedAssets)} />
      </Facts>
      <Facts look="spread">
        <Fact name="Risk">{detail.risk.toFixed(1)}</Fact>
        <Fact name="Score">{number(detail.score)}</Fact>
        <Fact name="CVSS">{cvssScore?.toFixed(1)}</Fact>
        <Fact name="EPSS">
          {epss !== null && (
            <span title="The chance that it is exploited within 30 days">
              {CHANCE.format(epss)}
            </span>
          )}
        </Fact>
        <Fact name="CISA KEV">{detail.cisaKev && <Badge tone="bad" label="Listed" />}</Fact>
        <Fact name="Exploit">
          {detail.exploitAvailable && <Badge tone="bad" label="Available" />}
        </Fact>
        <Fact name="Category">{detail.category.replaceAll("_", " ")}</Fact>
        <Fact name="Fix complexity">{capitalised(detail.fixComplexity)}</Fact>
      </Facts>
      <Facts look="spread">
        <Listed name="Advisories" names={detail.cveIds} linked />
        <Listed name="Weaknesses" names={detail.cweIds} linked />
        <Listed name="Attack patterns" names={detail.capecIds} linked />
      </Facts>
      <Facts look="spread">
        <Fact name="Reviewed by">{detail.reviewedBy}</Fact>
        <Fact name="Merged in">{mergedIds.length > 0 && count(mergedIds.length, "duplicate")}</Fact>
        <Fact name="Created">
          <Time at={detail.createdAt} />
        </Fact>
        <Fact name="Updated">
          <Time at={detail.updatedAt} />
        </Fact>
        <Fact name="Notes">{hasOwnNotes && agentNotes && <p>{agentNotes}</p>}</Fact>
      </Facts>
    </aside>
  );
}

function Listed({ name, ...list }: { name: string; names: string[]; linked?: boolean }) {
  return <Fact name={name}>{list.names.length > 0 && <Names {...list} />}</Fact>;
}
