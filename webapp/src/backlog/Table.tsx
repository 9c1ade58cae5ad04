import { ArrowDown, ArrowUp } from "lucide-react";
import { Button } from "../ui/Button";
import { Notice } from "../ui/States";
import { useKeys } from "../ui/useKeys";
import { type Change, type Filters, type Sort, sortedBy } from "./filters";
import { Cells, Placeholder } from "./Row";
import { type Remediation, useRows } from "./rows";
import styles from "./Table.module.css";
import { ROW_HEIGHT, useCursor } from "./useCursor";
import type { Selection } from "./useSelection";

const COLUMNS: [Sort, string][] = [
  ["tier", "Tier"],
  ["severity", "Severity"],
  ["remediationType", "Type"],
  ["title", "Remediation"],
  ["targetRepo", "Repository"],
  ["score", "Score"],
  ["status", "Status"],
];

interface Props {
  filters: Filters;
  change: Change;
  first: Remediation[];
  total: number;
  /** The rows are still those of the filters before. */
  isStale: boolean;
  selection: Selection;
}

export function Table({ filters, change, first, total, isStale, selection }: Props) {
  const cursor = useCursor(total);
  const { rowAt, failed } = useRows(filters, first, cursor.indexes);
  const { size } = selection.chosen;

  function toggle(index: number, isRange: boolean) {
    if (!isStale) selection.toggle(index, isRange, rowAt);
  }

  const [down, up] = [() => cursor.move(1), () => cursor.move(-1)];
  const tick = ({ shiftKey }: KeyboardEvent) => cursor.hasFocus() && toggle(cursor.index, shiftKey);
  useKeys({ j: down, ArrowDown: down, k: up, ArrowUp: up, x: tick, X: tick }, { repeats: true });

  return (
    <>
      <table
        className={styles.table}
        aria-label="Remediations"
        aria-rowcount={total + 1}
        aria-busy={isStale}
      >
        <thead>
          <tr aria-rowindex={1}>
            <th scope="col" data-column="tick">
              <label>
                <input
                  type="checkbox"
                  aria-label="Select all that match"
                  disabled={isStale}
                  checked={size >= total || selection.isReading}
                  ref={(box) => {
                    if (box) box.indeterminate = size > 0 && size < total;
                  }}
                  onChange={() => {
                    if (size || selection.isReading) selection.clear();
                    else if (first.length === total) selection.add(first);
                    else selection.addAll();
                  }}
                />
              </label>
            </th>
            {COLUMNS.map(([sort, label]) => (
              <Heading key={sort} {...{ sort, label, filters, change }} />
            ))}
          </tr>
        </thead>
        <tbody ref={cursor.body} style={{ height: total * ROW_HEIGHT }}>
          {cursor.indexes.map((index) => {
            const row = rowAt(index);
            const isTicked = Boolean(row && selection.chosen.has(row.id));
            return (
              <tr
                key={index}
                aria-rowindex={index + 2}
                data-ticked={isTicked || undefined}
                style={{ top: index * ROW_HEIGHT, height: ROW_HEIGHT }}
                onFocus={() => cursor.follow(index)}
                onClickCapture={({ target }) =>
                  target instanceof HTMLAnchorElement && cursor.leave(index)
                }
              >
                {row ? (
                  <Cells
                    row={row}
                    isTicked={isTicked}
                    isStale={isStale}
                    tabIndex={index === cursor.index ? 0 : -1}
                    onToggle={(isRange) => toggle(index, isRange)}
                  />
                ) : (
                  <Placeholder />
                )}
              </tr>
            );
          })}
        </tbody>
      </table>
      {failed && (
        <div className={styles.failure}>
          <Notice tone="bad">
            <div className="row">
              {failed.error?.message}
              <Button onClick={() => failed.refetch()}>Try again</Button>
            </div>
          </Notice>
        </div>
      )}
    </>
  );
}

type HeadingProps = Pick<Props, "filters" | "change"> & { sort: Sort; label: string };

function Heading({ sort, label, filters, change }: HeadingProps) {
  // The API counts the most urgent tier or severity as the first, and people as the highest.
  const isRising = (filters.order === "asc") !== (sort === "tier" || sort === "severity");
  const order = isRising ? "ascending" : "descending";
  return (
    <th scope="col" data-column={sort} aria-sort={filters.sort === sort ? order : undefined}>
      <button
        type="button"
        onClick={() => {
          change(sortedBy(filters, sort));
          window.scrollTo(0, 0);
        }}
      >
        {label}
        {filters.sort === sort && (isRising ? <ArrowUp /> : <ArrowDown />)}
      </button>
    </th>
  );
}
