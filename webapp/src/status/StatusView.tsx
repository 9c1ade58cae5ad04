// The week's report: what is open, what came and went, and what waits.

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartColumn, Download } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { toSearch } from "../backlog/filters";
import { LinkButton } from "../ui/Button";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { count, number } from "../ui/words";
import { Count } from "./Count";
import { changes, type Report, span } from "./report";
import styles from "./Status.module.css";
import { Ages, type Props, PullRequests, Repositories, Tiers } from "./Tables";

const WEEK = "7d";
const PERIODS = {
  [WEEK]: "Last 7 days",
  "14d": "Last 14 days",
  "30d": "Last 30 days",
  "90d": "Last 90 days",
  "365d": "Last 365 days",
};

export function StatusView() {
  const projectId = useProjectId();
  const [search, setSearch] = useSearchParams();
  const since = search.get("since") || WEEK;
  const params = { path: { projectId }, query: { since } };
  const status = useQuery({
    queryKey: [projectId, "status", since],
    queryFn: () => body(api.GET("/api/projects/{projectId}/status", { params })) as Promise<Report>,
    placeholderData: keepPreviousData,
  });

  const file = `/api/projects/${projectId}/status${toSearch({ since, format: "markdown" })}`;
  const actions = (
    <>
      <select
        aria-label="Period"
        value={since}
        onChange={(event) => setSearch({ since: event.target.value })}
      >
        {Object.entries(PERIODS).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
        {!Object.hasOwn(PERIODS, since) && <option value={since}>Since {since}</option>}
      </select>
      <LinkButton download icon={Download} href={file}>
        Markdown
      </LinkButton>
    </>
  );
  return (
    <Page title="Status" actions={status.data?.remediations !== 0 && actions}>
      <Loaded query={status}>
        {(report) =>
          report.remediations ? <Sections report={report} since={since} /> : <Nothing />
        }
      </Loaded>
    </Page>
  );
}

function Nothing() {
  const start = (
    <LinkButton look="primary" href="/triage">
      Run a triage
    </LinkButton>
  );
  return (
    <div className="panel">
      <Empty icon={ChartColumn} title="Nothing to report yet" actions={start}>
        After the first triage, this page shows what is open by tier and repository, what is new and
        resolved, how long fixes take, and which pull requests wait.
      </Empty>
    </div>
  );
}

function Sections({ report, since }: Props) {
  return (
    <>
      <Headline report={report} since={since} />
      <div className={styles.pair}>
        <Tiers report={report} since={since} />
        <Ages report={report} />
      </div>
      <PullRequests report={report} />
      <Repositories report={report} since={since} />
    </>
  );
}

function Headline({ report, since }: Props) {
  const { total, pullRequests, awaitingReview, onBranches } = report;
  const links = changes(since);
  return (
    <div className={styles.headline}>
      <section className="panel" aria-label="Open">
        <h2>Open</h2>
        <b>
          <Count value={total.open} of={{}} />
        </b>
        <small>
          <Count value={total.openByTier.act_now} of={{ tier: "act_now" }} /> to act on now
        </small>
      </section>
      <section className="panel" aria-label="New">
        <h2>New</h2>
        <b>
          <Count value={total.new} of={links.new} />
        </b>
        <small>
          and <Count value={total.reopened} of={links.reopened} /> reopened
        </small>
      </section>
      <section className="panel" aria-label="Resolved">
        <h2>Resolved</h2>
        <b>
          <Count value={total.resolved} of={links.resolved} />
        </b>
        <small>
          not counting <Count value={total.dismissed} of={links.dismissed} /> dismissed
        </small>
      </section>
      <section className="panel" aria-label="Time to fix">
        <h2>Time to fix</h2>
        <b>{span(total.medianDaysToFix)}</b>
        <small>{total.resolved ? "median, from first found" : "nothing was resolved"}</small>
      </section>
      <section className="panel" aria-label="Waiting">
        <h2>Pull requests waiting</h2>
        <b>{number(pullRequests.length)}</b>
        <small>
          {awaitingReview ? (
            <Link href="/review">{count(awaitingReview, "change")} to review</Link>
          ) : (
            "nothing to review"
          )}
          {onBranches > 0 && `, ${count(onBranches, "on a branch", "on branches")}`}
        </small>
      </section>
    </div>
  );
}
