// The timeline: a row for each session. Only the rows in sight exist, and time moves in CSS.

import { useVirtualizer } from "@tanstack/react-virtual";
import { X } from "lucide-react";
import { type CSSProperties, useRef } from "react";
import { Swatch } from "../ui/Bar";
import { Button } from "../ui/Button";
import { PHASES } from "../ui/labels";
import { Card } from "../ui/Page";
import { count, number } from "../ui/words";
import { type Filter, GROUPS } from "./groups";
import { axis, clock } from "./pace";
import type { Progress } from "./progress";
import { ROW_HEIGHT, SessionRow } from "./SessionRow";
import styles from "./Sessions.module.css";
import type { Session, Timeline } from "./timeline";

interface Props {
  line: Timeline;
  shown: Session[];
  now: Progress["now"];
  filter: Filter;
  onFilter: (filter: Filter) => void;
}

export function Sessions({ line, shown, now, filter, onFilter }: Props) {
  const total = line.sessions.size;
  const actions = filter.group ? (
    <Button icon={X} title="Show all sessions" onClick={() => onFilter({})}>
      {GROUPS[filter.group].label}: {number(shown.length)} of {number(total)}
    </Button>
  ) : (
    <span className="muted">{count(total, "session")}</span>
  );
  return (
    <Card title="Timeline" actions={actions} flush>
      <ul className={styles.legend} aria-label="Phases">
        {Object.values(PHASES).map(({ label, colour }) => (
          <li key={label}>
            <Swatch colour={colour} />
            {label}
          </li>
        ))}
        {line.resumptions.length > 0 && (
          <li>
            <i /> Resumed
          </li>
        )}
      </ul>
      {shown.length ? (
        <Rows key={`${filter.group} ${filter.reason}`} line={line} shown={shown} now={now} />
      ) : (
        <p className={styles.none}>No session matches now.</p>
      )}
    </Card>
  );
}

function Rows({ line, shown, now }: Pick<Props, "line" | "shown" | "now">) {
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: shown.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
  });
  const { length, ticks } = axis(line.now);
  const scale = { "--length": length, "--now": line.now } as CSSProperties;
  const at = (time: number) => ({ left: `${(100 * time) / length}%` });
  return (
    <div ref={scroller} className={styles.scroller} style={scale}>
      <div className={styles.axis} aria-hidden>
        <span>Session</span>
        <div className={styles.ticks}>
          {ticks.map((tick) => (
            <span key={tick} style={at(tick)}>
              {clock(tick)}
            </span>
          ))}
        </div>
        <span>State</span>
      </div>
      <div className={styles.body} style={{ height: rows.getTotalSize() }}>
        <div className={styles.lines}>
          <div>
            {ticks.map((tick) => (
              <span key={tick} style={at(tick)} />
            ))}
            {line.resumptions.map((time) => (
              <i key={time} style={at(time)} />
            ))}
          </div>
        </div>
        <ol aria-label="Sessions">
          {rows.getVirtualItems().map(({ index }) => {
            const session = shown[index];
            return (
              session && (
                <SessionRow
                  key={session.id}
                  campaignId={line.facts.campaignId}
                  session={session}
                  now={now[session.id]}
                  index={index}
                  total={shown.length}
                />
              )
            );
          })}
        </ol>
      </div>
    </div>
  );
}
