// The front page: a project's remediations, or the first run where it has none.

import { SearchX, ShieldCheck } from "lucide-react";
import { useCounts } from "../api/project";
import { FirstRun } from "../triage/FirstRun";
import { Button } from "../ui/Button";
import { SEVERITIES } from "../ui/labels";
import { Page } from "../ui/Page";
import { Empty, Loaded, Loading } from "../ui/States";
import styles from "./Backlog.module.css";
import { Charts } from "./Charts";
import { FixCritical } from "./FixCritical";
import {
  type Change,
  EVERY_STATUS,
  type Filters,
  filterKey,
  UNFILTERED,
  useFilters,
} from "./filters";
import { useFirstPage, useRefreshing } from "./rows";
import { SelectionBar } from "./SelectionBar";
import { Table } from "./Table";
import { Toolbar } from "./Toolbar";
import { sum } from "./trend";
import { useSelection } from "./useSelection";

export function BacklogView() {
  const [filters, change] = useFilters();
  const first = useFirstPage(filters); // here, so that it does not wait for the counts
  useRefreshing();
  return (
    <Loaded query={useCounts()}>
      {({ total, openBySeverity }) =>
        total === 0 ? (
          <FirstRun />
        ) : (
          <Page title="Remediations" actions={<FixCritical />}>
            <Charts
              open={openBySeverity}
              chosen={filters.severity}
              onChoose={(severity) => change({ severity })}
            />
            <div className="panel">
              <Toolbar filters={filters} change={change} total={first.data?.total} />
              {/* Other filters drop the selection, so that nothing unseen is acted on. */}
              <Results key={filterKey(filters)} filters={filters} change={change} first={first} />
            </div>
            <p className={styles.keys}>
              <span>
                <kbd>j</kbd> <kbd>k</kbd> move
              </span>
              <span>
                <kbd>x</kbd> select
              </span>
              <span>
                <kbd>Shift</kbd> select a range
              </span>
              <span>
                <kbd>Enter</kbd> open
              </span>
            </p>
          </Page>
        )
      }
    </Loaded>
  );
}

interface Props {
  filters: Filters;
  change: Change;
}

function Results({ first, ...props }: Props & { first: ReturnType<typeof useFirstPage> }) {
  const selection = useSelection(props.filters);
  const isStale = first.isPlaceholderData;
  return (
    <div className={styles.results}>
      <Loaded query={first}>
        {({ rows, total }) =>
          total ? (
            <Table {...props} first={rows} total={total} isStale={isStale} selection={selection} />
          ) : (
            <Nothing {...props} isStale={isStale} />
          )
        }
      </Loaded>
      <SelectionBar selection={selection} total={first.data?.total ?? 0} />
    </div>
  );
}

function Nothing({ filters, change, isStale }: Props & { isStale: boolean }) {
  const open = sum(useCounts().data?.openBySeverity ?? null, SEVERITIES);
  // After a triage, the counts know of new rows before the list does.
  if (isStale || (open && !filterKey(filters))) return <Loading />;
  const closed = !filters.status.length && (
    <Button onClick={() => change({ status: EVERY_STATUS })}>Include closed ones</Button>
  );
  if (!filterKey(filters)) {
    return (
      <Empty icon={ShieldCheck} title="Nothing is open" actions={closed}>
        Every remediation is resolved or dismissed.
      </Empty>
    );
  }
  const actions = (
    <>
      <Button onClick={() => change(UNFILTERED)}>Clear the filters</Button>
      {closed}
    </>
  );
  return <Empty icon={SearchX} title="No remediation matches" actions={actions} />;
}
