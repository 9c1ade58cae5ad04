import { Search, X } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useCounts, useResource } from "../api/project";
import { Button } from "../ui/Button";
import { SEVERITIES, STATUSES, TIERS, TYPES } from "../ui/labels";
import { useKeys } from "../ui/useKeys";
import { capitalised, count, number, repositoryName } from "../ui/words";
import {
  type Change,
  EVERY_STATUS,
  EVERY_TIER,
  EVERY_TYPE,
  type Filters,
  filterKey,
  MAX_SEARCH,
  toggled,
  UNFILTERED,
} from "./filters";
import { ExportMenu, Menu } from "./Menu";
import styles from "./Toolbar.module.css";

const TYPING_MS = 200;

interface Props {
  filters: Filters;
  change: Change;
  total: number | undefined;
}

export function Toolbar({ filters, change, total }: Props) {
  const byStatus = useCounts().data?.byStatus;
  const repositories = useResource("repositories").data?.map(({ name }) => name) ?? [];
  const owners = [...new Set([...(useResource("owners").data ?? []), ...filters.owner])];
  return (
    <search className={styles.toolbar}>
      <SearchBox q={filters.q} onSearch={(q) => change({ q }, { replace: true })} />
      <Choices
        name="Tier"
        every={EVERY_TIER}
        chosen={filters.tier}
        label={(tier) => TIERS[tier].label}
        onChange={(tier) => change({ tier })}
      />
      <Choices
        name="Severity"
        every={SEVERITIES}
        chosen={filters.severity}
        label={capitalised}
        onChange={(severity) => change({ severity })}
      />
      <Choices
        name="Status"
        unset="Not closed"
        every={EVERY_STATUS}
        chosen={filters.status}
        label={(status) => STATUSES[status].label}
        tallies={byStatus}
        onChange={(status) => change({ status })}
      />
      <Choices
        name="Type"
        every={EVERY_TYPE}
        chosen={filters.type}
        label={(type) => TYPES[type].label}
        onChange={(type) => change({ type })}
      />
      <Choices
        name="Repository"
        every={[...new Set([...repositories, "", ...filters.repository])]}
        chosen={filters.repository}
        label={(name) => repositoryName(name) || "No repository"}
        onChange={(repository) => change({ repository })}
      />
      {owners.length > 0 && (
        <Choices
          name="Owner"
          every={owners}
          chosen={filters.owner}
          label={String}
          onChange={(owner) => change({ owner })}
        />
      )}
      <Linked filters={filters} change={change} />
      {filterKey(filters) && (
        <Button look="quiet" icon={X} onClick={() => change(UNFILTERED)}>
          Clear
        </Button>
      )}
      <div className={styles.end}>
        <span role="status">{total !== undefined && count(total, "result")}</span>
        <ExportMenu filters={filters} />
      </div>
    </search>
  );
}

const LINKED = [
  ["rule", "Rule"],
  ["path", "Path"],
  ["scanner", "Scanner"],
  ["olderThan", "Older than"],
  ["newerThan", "Newer than"],
  ["resolvedSince", "Resolved since"],
  ["dismissedSince", "Dismissed since"],
  ["reopenedSince", "Reopened since"],
] as const;

/** The filters that came with the address, each as a button that removes it. */
function Linked({ filters, change }: Omit<Props, "total">) {
  return LINKED.map(([name, label]) => {
    const values = [filters[name] ?? []].flat();
    const remove = () => change({ [name]: UNFILTERED[name] });
    return (
      values.length > 0 && (
        <Button key={name} icon={X} title="Remove this filter" onClick={remove}>
          <span className={styles.summary}>
            {label}: <span data-chosen>{values.join(", ")}</span>
          </span>
        </Button>
      )
    );
  });
}

function SearchBox({ q, onSearch }: { q: string; onSearch: (q: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  const [draft, setDraft] = useState<string | null>(null);
  const search = useEffectEvent((text: string) => {
    onSearch(text);
    setDraft((latest) => (latest === text ? null : latest));
  });
  useEffect(() => {
    if (draft === null) return;
    const timer = setTimeout(() => search(draft), TYPING_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  useKeys({
    "/"() {
      input.current?.focus();
      input.current?.select();
    },
  });
  return (
    <div className={styles.search}>
      <Search />
      <input
        ref={input}
        type="search"
        aria-label="Search remediations"
        aria-keyshortcuts="/"
        placeholder="Search titles, files, rules, CVEs"
        maxLength={MAX_SEARCH}
        spellCheck={false}
        value={draft ?? q}
        onChange={(event) => setDraft(event.target.value)}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Enter" || (key === "Escape" && !currentTarget.value)) currentTarget.blur();
        }}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}

interface ChoicesProps<T> {
  name: string;
  /** What choosing none means, where that is not everything. */
  unset?: string;
  every: readonly T[];
  chosen: T[];
  label: (value: T) => string;
  tallies?: Record<string, number>;
  onChange: (chosen: T[]) => void;
}

function Choices<T extends string>(props: ChoicesProps<T>) {
  const { name, unset, every, chosen, label, tallies, onChange } = props;
  const isAll = chosen.length === every.length;
  const several = isAll ? "All" : `${chosen.length} chosen`;
  const summary = chosen.length > 1 ? several : (chosen.map(label)[0] ?? unset);
  return (
    <Menu
      label={
        <span className={styles.summary}>
          {name}
          {summary && ": "}
          <span data-chosen={chosen.length > 0 || undefined}>{summary}</span>
        </span>
      }
    >
      <fieldset aria-label={name}>
        {every.map((value) => (
          <label key={value}>
            <input
              type="checkbox"
              checked={chosen.includes(value)}
              onChange={() => onChange(toggled(chosen, value))}
            />
            <span>{label(value)}</span>
            {tallies && <small>{number(tallies[value] ?? 0)}</small>}
          </label>
        ))}
      </fieldset>
      <footer>
        <Button look="quiet" onClick={() => onChange([])}>
          {unset ?? "Any"}
        </Button>
        {unset && (
          <Button look="quiet" onClick={() => onChange([...every])}>
            All
          </Button>
        )}
      </footer>
    </Menu>
  );
}
