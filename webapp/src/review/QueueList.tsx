// The waiting changes, as one stop for the Tab key however many there are.

import { type KeyboardEvent, memo, useEffect, useRef } from "react";
import { assuranceOf } from "../changes/Assurance";
import { capitalised, number, repositoryName } from "../ui/words";
import styles from "./QueueList.module.css";
import type { Row } from "./queue";

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

interface Props {
  rows: Row[];
  /** Of the chosen one, or -1. */
  index: number;
  onChoose: (id: string) => void;
  onStep: (step: number) => void;
}

export function QueueList({ rows, index, onChoose, onStep }: Props) {
  const list = useRef<HTMLDivElement>(null);
  const chosen = rows[index]?.remediationId;

  // `scrollIntoView` would move the page as well.
  useEffect(() => {
    const box = list.current;
    const option = chosen && document.getElementById(optionId(chosen));
    if (!box || !option) return;
    const least = option.offsetTop + option.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(option.offsetTop, Math.max(least, box.scrollTop));
  }, [chosen]);

  function onKeyDown(event: KeyboardEvent) {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    onStep(step);
  }

  return (
    <div className={styles.panel}>
      <div className={styles.top}>
        <span role="status">
          {index < 0 ? "Waiting" : `${number(index + 1)} of ${number(rows.length)}`}
          <span className="unseen"> {rows[index]?.title}</span>
        </span>
        <span className={styles.hints}>
          <kbd>j</kbd> next <kbd>k</kbd> previous
        </span>
      </div>
      <div
        ref={list}
        className={styles.list}
        role="listbox"
        aria-label="Waiting changes"
        aria-activedescendant={chosen && optionId(chosen)}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        {rows.map((row) => (
          <Option
            key={row.remediationId}
            row={row}
            isChosen={row.remediationId === chosen}
            onChoose={onChoose}
          />
        ))}
      </div>
    </div>
  );
}

function optionId(id: string) {
  return `change-${id}`;
}

type OptionProps = Pick<Props, "onChoose"> & { row: Row; isChosen: boolean };

const Option = memo(({ row, isChosen, onChoose }: OptionProps) => {
  const { label, icon: Icon, tone } = assuranceOf(row);
  const facts = [
    !row.verified && label.toLowerCase(),
    row.leftOpen.length > 0 && "partial",
    row.repository && repositoryName(row.repository),
  ];
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and the keys
    <div
      id={optionId(row.remediationId)}
      className={styles.option}
      role="option"
      aria-selected={isChosen}
      onClick={() => onChoose(row.remediationId)}
    >
      <Icon style={{ color: `var(--${tone})` }} />
      <div>
        <p>{row.title}</p>
        <small>
          <span style={{ color: `var(--${row.severity})` }}>{capitalised(row.severity)}</span>
          {facts.map((fact) => fact && ` · ${fact}`)}
        </small>
      </div>
    </div>
  );
});
