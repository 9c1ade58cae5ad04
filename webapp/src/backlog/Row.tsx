import { memo } from "react";
import { Link } from "wouter";
import { Badge, SeverityBadge, StatusBadge, TierBadge } from "../ui/Badge";
import { TYPES } from "../ui/labels";
import { number, repositoryName } from "../ui/words";
import type { Remediation } from "./rows";
import styles from "./Table.module.css";

interface Props {
  row: Remediation;
  isTicked: boolean;
  isStale: boolean;
  tabIndex: number;
  onToggle: (isRange: boolean) => void;
}

export function Cells({ row, isTicked, isStale, tabIndex, onToggle }: Props) {
  return (
    <>
      <td data-column="tick">
        <label>
          <input
            type="checkbox"
            aria-label={`Select ${row.title}`}
            checked={isTicked}
            disabled={isStale}
            tabIndex={tabIndex}
            onChange={({ nativeEvent }) => onToggle((nativeEvent as MouseEvent).shiftKey)}
            onKeyDown={({ key, currentTarget }) => {
              if (key === "Enter") currentTarget.closest("tr")?.querySelector("a")?.click();
            }}
          />
        </label>
      </td>
      <Facts row={row} tabIndex={tabIndex} />
    </>
  );
}

// Scrolling draws the table anew many times a second, and these change with the row alone.
const Facts = memo(function Facts({ row, tabIndex }: Pick<Props, "row" | "tabIndex">) {
  const { icon: Icon, label } = TYPES[row.remediationType];
  const places = row.files.length ? row.files : row.affectedAssets.map(({ name }) => name);
  return (
    <>
      <td data-column="tier">
        <TierBadge tier={row.tier} />
        <span title="Its risk, from 0 to 100">{row.risk.toFixed(1)}</span>
      </td>
      <td data-column="severity">
        <SeverityBadge severity={row.severity} />
      </td>
      <td data-column="remediationType" title={label}>
        <Icon className="muted" role="img" aria-label={label} />
      </td>
      <td data-column="title">
        <div className={styles.title}>
          <Link href={`/remediations/${row.id}`} title={row.title} tabIndex={tabIndex}>
            {row.title}
          </Link>
          {row.cisaKev && <Mark tone="bad" label="KEV" why="In CISA's list of exploited flaws" />}
          {row.exploitAvailable && (
            <Mark tone="high" label="Exploited" why="An exploit is on record" />
          )}
          {row.likelyNoise && <Mark tone="muted" label="Likely noise" why={row.likelyNoise} />}
        </div>
        {places[0] && (
          <div className={styles.place}>
            <span>{places[0]}</span>
            {places.length > 1 && `and ${number(places.length - 1)} more`}
          </div>
        )}
      </td>
      <td data-column="targetRepo" title={row.targetRepo}>
        {repositoryName(row.targetRepo) || "No repository"}
        {row.owners[0] && (
          <div className={styles.place} title={`Code owners: ${row.owners.join(", ")}`}>
            <span>{row.owners[0].includes("@") ? row.owners[0] : `@${row.owners[0]}`}</span>
            {row.owners.length > 1 && `+${number(row.owners.length - 1)}`}
          </div>
        )}
      </td>
      <td data-column="score">{number(row.score)}</td>
      <td data-column="status">
        <StatusBadge status={row.status} />
      </td>
    </>
  );
});

function Mark({ why, ...badge }: Parameters<typeof Badge>[0] & { why: string }) {
  return (
    <span className={styles.mark} title={why}>
      <Badge {...badge} />
    </span>
  );
}

export function Placeholder() {
  return (
    <td className={styles.placeholder} colSpan={8}>
      <span className="unseen">Loading</span>
    </td>
  );
}
