// The side column. A fact that is not known is left out.

import type { ReactNode } from "react";
import { Badge } from "../ui/Badge";
import { Time } from "../ui/Time";
import { capitalised, count, number, repositoryName } from "../ui/words";
import { assetNames, type Detail, isClosed } from "./detail";
import styles from "./Facts.module.css";
import { Names } from "./Names";

const CHANCE = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

export function Facts({ detail }: { detail: Detail }) {
  const { targetRepo, cvssScore, epss, agentNotes, mergedIds } = detail;
  // A closed one says its notes at the top, and a fix says its own reason.
  const hasOwnNotes = !isClosed(detail) && agentNotes !== detail.lastFix?.reason;
  return (
    <aside className={styles.facts} aria-label="Facts">
      <dl>
        <Fact name="Repository">
          {targetRepo ? <span title={targetRepo}>{repositoryName(targetRepo)}</span> : "None"}
        </Fact>
        <Fact name="Base branch">{targetRepo && <code>{detail.targetBranch}</code>}</Fact>
        <Listed name="Files" names={detail.files} />
        <Listed name="Assets" names={assetNames(detail.affectedAssets)} />
      </dl>
      <dl>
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
      </dl>
      <dl>
        <Listed name="Advisories" names={detail.cveIds} linked />
        <Listed name="Weaknesses" names={detail.cweIds} linked />
        <Listed name="Attack patterns" names={detail.capecIds} linked />
      </dl>
      <dl>
        <Fact name="Reviewed by">{detail.reviewedBy}</Fact>
        <Fact name="Merged in">{mergedIds.length > 0 && count(mergedIds.length, "duplicate")}</Fact>
        <Fact name="Created">
          <Time at={detail.createdAt} />
        </Fact>
        <Fact name="Updated">
          <Time at={detail.updatedAt} />
        </Fact>
        <Fact name="Notes" wide>
          {hasOwnNotes && agentNotes}
        </Fact>
      </dl>
    </aside>
  );
}

function Fact({ name, wide, children }: { name: string; wide?: boolean; children: ReactNode }) {
  if (!children) return null;
  return (
    <div className={wide ? undefined : styles.short}>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Listed({ name, ...list }: { name: string; names: string[]; linked?: boolean }) {
  return (
    <Fact name={name} wide>
      {list.names.length > 0 && <Names {...list} />}
    </Fact>
  );
}
