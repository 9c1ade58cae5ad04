// Why a campaign is not simply running, and what it wants of a person.

import type { Schema } from "../api/client";
import { Notice } from "../ui/States";
import { capitalised, count } from "../ui/words";
import styles from "./Campaign.module.css";
import type { Counts, Filter } from "./groups";
import type { Timeline } from "./timeline";

type Words = [tone: "accent" | "warn" | "bad", next: string];

const STANDSTILLS: Partial<Record<Schema["State"], Words>> = {
  pausing: ["warn", "No new session starts. Those at work finish first."],
  paused: ["warn", "Resume takes up what is left."],
  stopping: ["warn", "Sessions at work are being cut off."],
  stopped: ["accent", "What had finished is kept."],
  failed: ["bad", "The campaign failed. What had finished is kept."],
  interrupted: ["bad", "The campaign was interrupted. Resume takes up what is left."],
};

interface Props {
  facts: Timeline["facts"];
  counts: Counts;
  onFilter: (filter: Filter) => void;
}

export function Notices({ facts: { state, reason }, counts, onFilter }: Props) {
  const [tone, next] = STANDSTILLS[state] ?? [];
  return (
    <>
      {tone && (
        <Notice tone={tone}>
          {reason && <b>{capitalised(reason.replace(/\.$/, ""))}. </b>}
          {next}
        </Notice>
      )}
      {counts.waiting && (
        <Notice tone="warn">
          {count(counts.waiting, "session waits", "sessions wait")} for your word on an edit.{" "}
          <button
            type="button"
            className={styles.inline}
            onClick={() => onFilter({ group: "waiting" })}
          >
            Show {counts.waiting === 1 ? "it" : "them"}
          </button>
        </Notice>
      )}
    </>
  );
}
