// The status report's tables.

import type { ReactNode } from "react";
import type { Schema } from "../api/client";
import { EVERY_TIER } from "../backlog/filters";
import { Badge } from "../ui/Badge";
import { TIERS } from "../ui/labels";
import { Card, ExternalLink } from "../ui/Page";
import { capitalised, count, repositoryName } from "../ui/words";
import { Count } from "./Count";
import { AGES, changes, type Report, span } from "./report";
import styles from "./Status.module.css";

const CHANGES = ["new", "reopened", "resolved", "dismissed"] as const;
const CI_TONES = { passed: "good", failed: "bad", pending: "warn", unknown: "muted" } as const;

export interface Props {
  report: Report;
  /** The period's start, as the backlog's filters take it. */
  since: string;
}

export function Tiers({ report, since }: Props) {
  const links = changes(since);
  return (
    <Table title="By tier" header={["Tier", "Open", ...CHANGES.map(capitalised), "Time to fix"]}>
      {tiers(report).map(([tier, figures]) => (
        <tr key={tier}>
          <th scope="row">
            <Badge {...TIERS[tier]} />
          </th>
          <Cell value={figures.open} of={{ tier }} />
          {CHANGES.map((change) => (
            <Cell key={change} value={figures[change]} of={{ tier, ...links[change] }} />
          ))}
          <td>{span(figures.medianDaysToFix)}</td>
        </tr>
      ))}
    </Table>
  );
}

export function Ages({ report }: { report: Report }) {
  const ages = Object.entries(AGES);
  return (
    <Table title="Open, by age" header={["Tier", ...ages.map(([, { label }]) => label), "Oldest"]}>
      {tiers(report).map(([tier, figures]) => (
        <tr key={tier}>
          <th scope="row">
            <Badge {...TIERS[tier]} />
          </th>
          {ages.map(([age, { of }]) => (
            <Cell key={age} value={figures.openByAge[age]} of={{ tier, ...of }} />
          ))}
          <td>{span(figures.oldestDays)}</td>
        </tr>
      ))}
    </Table>
  );
}

export function Repositories({ report, since }: Props) {
  if (!report.repositories.length) return null;
  const links = changes(since);
  const labels = EVERY_TIER.map((tier) => TIERS[tier].label);
  return (
    <Table
      title="By repository"
      header={["Repository", ...labels, "Open", "New", "Resolved", "Oldest"]}
    >
      {report.repositories.map(({ name, ...figures }) => {
        const repository = name ?? "";
        return (
          <tr key={repository}>
            <th scope="row" title={repository}>
              {name ? repositoryName(name) : <span className="muted">No repository</span>}
            </th>
            {EVERY_TIER.map((tier) => (
              <Cell key={tier} value={figures.openByTier[tier]} of={{ repository, tier }} />
            ))}
            <Cell value={figures.open} of={{ repository }} />
            <Cell value={figures.new} of={{ repository, ...links.new }} />
            <Cell value={figures.resolved} of={{ repository, ...links.resolved }} />
            <td>{span(figures.oldestDays)}</td>
          </tr>
        );
      })}
    </Table>
  );
}

export function PullRequests({ report: { pullRequests } }: { report: Report }) {
  if (!pullRequests.length) return null;
  return (
    <Table
      title="Pull requests waiting"
      note="As of the last sync"
      header={["Pull request", "Tier", "CI", "Open for"]}
    >
      {pullRequests.map(({ url, title, repository, remediationIds, tier, ciStatus, daysOpen }) => (
        <tr key={url}>
          <th scope="row" className={styles.title}>
            <ExternalLink href={url}>{title}</ExternalLink>
            <small>
              {repository && `${repositoryName(repository)} · `}
              {count(remediationIds.length, "remediation")}
            </small>
          </th>
          <td>
            <Badge {...TIERS[tier]} />
          </td>
          <td>
            {ciStatus !== "none" && (
              <Badge tone={CI_TONES[ciStatus]} label={capitalised(ciStatus)} />
            )}
          </td>
          <td>{span(daysOpen)}</td>
        </tr>
      ))}
    </Table>
  );
}

function tiers(report: Report) {
  return Object.entries(report.tiers) as [Schema["Tier"], Report["total"]][];
}

function Cell(count: Parameters<typeof Count>[0]) {
  return (
    <td>
      <Count {...count} />
    </td>
  );
}

interface TableProps {
  title: string;
  note?: string;
  header: string[];
  children: ReactNode;
}

function Table({ title, note, header, children }: TableProps) {
  return (
    <Card title={title} actions={note && <small>{note}</small>} flush>
      <div className={styles.table}>
        <table>
          <thead>
            <tr>
              {header.map((name) => (
                <th key={name} scope="col">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>{children}</tbody>
        </table>
      </div>
    </Card>
  );
}
