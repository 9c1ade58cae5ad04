// The time axis, and how long the rest will take at the rate so far.

import { groupOf } from "./groups";
import { phaseOf, type Session } from "./timeline";

const MINUTE = 60_000;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map((s) => s * 1000);
const MOST_STEPS = 6;
const ENOUGH_TO_TELL = 3;

/** It grows a whole step at a time, so that the bars mostly stand still. */
export function axis(now: number) {
  const hours = Math.ceil(now / MOST_STEPS / (60 * MINUTE));
  const step = STEPS.find((one) => one * MOST_STEPS >= now) ?? hours * 60 * MINUTE;
  const steps = Math.max(1, Math.ceil(now / step));
  return { length: steps * step, ticks: Array.from({ length: steps }, (_, n) => n * step) };
}

export function clock(time: number) {
  const seconds = Math.round(time / 1000);
  const two = (value: number) => String(Math.floor(value) % 60).padStart(2, "0");
  if (seconds < 3600) return `${Math.floor(seconds / 60)}:${two(seconds)}`;
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

/** Unknown until a few sessions have run to their end, and while one waits for a person. */
export function timeLeft(sessions: Session[], now: number): number | undefined {
  const took: number[] = [];
  const ages: number[] = [];
  let queued = 0;
  for (const session of sessions) {
    const [group, worked] = [groupOf(session), workedFor(session, now)];
    if (group === "waiting") return undefined;
    if (group === "queued") queued += 1;
    else if (group === "working" && !isChecked(session)) ages.push(worked);
    else if (group !== "stopped" && worked) took.push(worked);
  }
  if (took.length < ENOUGH_TO_TELL || !ages.length) return undefined;
  const usual = sum(took) / took.length;
  const rests = ages.map((age) => Math.max(0, usual - age));
  const last = queued ? usual : Math.max(...rests);
  return Math.max(last, (sum(rests) + queued * usual) / ages.length) || undefined;
}

export function roughly(left: number) {
  const minutes = Math.round(left / MINUTE);
  if (left < MINUTE) return "Under a minute";
  return minutes < 100 ? `About ${minutes} min` : `About ${Math.round(minutes / 60)} h`;
}

function isChecked(session: Session) {
  return phaseOf(session) === "checked" || phaseOf(session) === "creating_pr";
}

/** In its latest try, and until it was checked, when it makes room for the next. */
function workedFor({ spans }: Session, now: number) {
  const began = spans.findLast(({ phase }) => phase === "cloning_repo")?.from;
  if (began === undefined) return 0;
  const checked = spans.find(({ phase, from }) => phase === "checked" && from >= began);
  return (checked?.from ?? spans.at(-1)?.to ?? now) - began;
}

function sum(values: number[]) {
  return values.reduce((a, b) => a + b, 0);
}
