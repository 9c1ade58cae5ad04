// One remediation's part of a campaign's log, folded into what its page shows.

import type { Entry } from "../api/campaignLog";
import type { Phase } from "../api/client";

export type Logged<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
export type Verdict = Logged<"gate_ran">["verdict"];

/** `isOpen` marks a thought that streams, a call that runs, and a block that waits. */
export type Item =
  | (Logged<"thought"> & { isOpen: boolean })
  | (Logged<"tool_started"> & { isOpen: boolean; result?: Logged<"tool_ended"> })
  | (Logged<"block_proposed"> & { isOpen: boolean; decision?: Logged<"block_decided"> })
  | (Logged<"guidance_given"> & { isRead: boolean })
  | Logged<"phase_entered" | "model_told" | "fix_planned" | "gate_ran" | "stop_asked" | "fix_ended">
  | { type: "restarted"; number: number; at: number; why: string };

export type ItemOf<Type extends Item["type"]> = Extract<Item, { type: Type }>;

export interface Story {
  /** An item keeps its identity until it changes. */
  items: Item[];
  isTakenUp: boolean;
  isStopAsked: boolean;
  phase: Logged<"phase_entered"> | null;
  /** What the session, and what its campaign, is waiting for. */
  wait: Logged<"waiting"> | null;
  campaignWait: Logged<"waiting"> | null;
  /** Milliseconds in each phase of the latest attempt, and in all attempts, up to `lastAt`. */
  times: Partial<Record<Phase, number>>;
  worked: number;
  lastAt: number;
  turns: number;
  usage: { input: number; output: number; usd: number };
  ending: Logged<"fix_ended"> | null;
}

export const EMPTY_STORY: Story = {
  items: [],
  isTakenUp: false,
  isStopAsked: false,
  phase: null,
  wait: null,
  campaignWait: null,
  times: {},
  worked: 0,
  lastAt: 0,
  turns: 0,
  usage: { input: 0, output: 0, usd: 0 },
  ending: null,
};

const TURN = /^the model's turn \d+$/;

export function storyOf(id: string) {
  return (before: Story, entries: Entry[]): Story => {
    const own = entries.filter((entry) => isAbout(entry, id));
    if (!own.length) return before;
    const story = { ...before, items: [...before.items], times: { ...before.times } };
    for (const entry of own) apply(story, entry);
    return story;
  };
}

/** Its change has passed the gate, and no session is left to hear a person. */
export function isPastGate({ phase }: Story) {
  return phase?.phase === "checked" || phase?.phase === "creating_pr";
}

/** With no session at work on it, a fix waits for whatever its campaign does. */
export function waitOf(story: Story) {
  return story.phase && !isPastGate(story) ? story.wait : story.campaignWait;
}

function isAbout(entry: Entry, id: string) {
  if (entry.type === "waiting" && !entry.remediation_id) return true;
  if (entry.type === "campaign_started") return entry.remediation_ids.includes(id);
  if (entry.type === "fix_ended") return entry.fix.remediation_id === id;
  return "remediation_id" in entry && entry.remediation_id === id;
}

function apply(story: Story, entry: Entry) {
  const { items } = story;
  if (entry.type === "campaign_started") {
    if (items.length) restart(story, entry, "The campaign took it up again");
    story.isTakenUp = true;
    story.isStopAsked = false;
    story.campaignWait = null;
    return;
  }
  if (entry.type === "waiting") {
    story[entry.remediation_id ? "wait" : "campaignWait"] = entry.what ? entry : null;
    return;
  }
  if (entry.type === "phase_entered" && entry.phase === "cloning_repo" && story.phase) {
    const isRedone = isPastGate(story);
    restart(story, entry, isRedone ? "Made again, to fit its branch" : "The session started over");
  }
  passTime(story, entry.at);

  switch (entry.type) {
    case "phase_entered":
      return enter(story, entry);
    case "thought_streamed":
    case "thought":
      return think(items, entry);
    case "tool_started":
      return items.push({ ...entry, isOpen: true });
    case "tool_ended": {
      // Calls that run side by side end in the order in which they started.
      const call = stillOpen(items, "tool_started").find(({ tool }) => tool === entry.tool);
      return amend(items, call, { isOpen: false, result: entry });
    }
    case "block_proposed":
      return items.push({ ...entry, isOpen: (entry.block.status ?? "pending") === "pending" });
    case "block_decided": {
      const blocks = all(items, "block_proposed");
      const block = blocks.findLast(({ block }) => block.block_id === entry.block_id);
      return amend(items, block, { isOpen: false, decision: entry });
    }
    case "guidance_given":
      return items.push({ ...entry, isRead: false });
    case "model_told":
      for (const given of all(items, "guidance_given")) {
        if (!given.isRead && entry.text.includes(given.message)) {
          amend(items, given, { isRead: true });
        }
      }
      return items.push(entry);
    case "spent":
      story.usage = {
        input: story.usage.input + (entry.usage.input_tokens ?? 0),
        output: story.usage.output + (entry.usage.output_tokens ?? 0),
        usd: story.usage.usd + (entry.usage.cost_usd ?? 0),
      };
      return;
    case "stop_asked":
      story.isStopAsked = true;
      return items.push(entry);
    case "fix_ended":
      story.ending = entry;
      close(items);
      return items.push(entry);
    case "fix_planned":
    case "gate_ran":
      return items.push(entry);
  }
}

function passTime(story: Story, at: number) {
  if (story.phase && !story.ending) {
    const passed = Math.max(0, at - story.lastAt);
    story.times[story.phase.phase] = (story.times[story.phase.phase] ?? 0) + passed;
    story.worked += passed;
  }
  story.lastAt = at;
}

function restart(story: Story, { number, at }: Entry, why: string) {
  close(story.items);
  story.items.push({ type: "restarted", number, at, why });
  Object.assign(story, { phase: null, wait: null, times: {}, ending: null });
}

/** Turns, checks and waits show in the items that they lead to, so they get no line. */
function enter(story: Story, entry: Logged<"phase_entered">) {
  const { phase, description } = entry;
  const isAfterAWait = story.phase?.phase === "awaiting_approval" && phase === "implementing_fix";
  story.phase = entry;
  story.times[phase] ??= 0;
  for (const thought of stillOpen(story.items, "thought"))
    amend(story.items, thought, { isOpen: false });
  if (TURN.test(description)) story.turns += 1;
  else if (!isAfterAWait && phase !== "awaiting_approval" && phase !== "verifying_fix") {
    story.items.push(entry);
  }
}

function think(items: Item[], entry: Logged<"thought" | "thought_streamed">) {
  const [begun] = stillOpen(items, "thought");
  const isOpen = entry.type === "thought_streamed";
  const text = isOpen ? (begun?.text ?? "") + entry.chunk : entry.text;
  if (begun) amend(items, begun, { text, isOpen });
  else items.push({ ...entry, type: "thought", text, isOpen });
}

function close(items: Item[]) {
  for (const item of items)
    if ("isOpen" in item && item.isOpen) amend(items, item, { isOpen: false });
}

export function all<Type extends Item["type"]>(items: Item[], type: Type) {
  return items.filter((item): item is ItemOf<Type> => item.type === type);
}

export function stillOpen<Type extends Item["type"]>(items: Item[], type: Type) {
  return all(items, type).filter((item: Item) => "isOpen" in item && item.isOpen);
}

function amend<One extends Item>(items: Item[], item: One | undefined, changes: Partial<One>) {
  if (item) items[items.lastIndexOf(item)] = { ...item, ...changes };
}
