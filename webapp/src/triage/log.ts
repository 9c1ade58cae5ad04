// A triage's messages, folded into its phase and what the model did.

import type { Schema } from "../api/client";
import type { Message } from "../api/socket";

export interface Step {
  number: number;
  batch: number;
  /** Absent for a thought. */
  tool?: string;
  text: string;
  answer?: string;
  state: "open" | "done" | "failed";
}

export interface Log {
  progress?: Schema["Progress"];
  steps: Step[];
}

export const UNREAD: Log = { steps: [] };

/** Batches are reviewed at the same time, so a message goes to the open step of its own batch. */
export function fold(log: Log, messages: Message[]): Log {
  const steps = [...log.steps];
  let { progress } = log;
  for (const { type, payload, number = 0 } of messages) {
    const batch = Number(payload?.batch);
    const tool = payload?.tool_name as string | undefined;
    const at = steps.findIndex(
      (it) => it.state === "open" && it.batch === batch && it.tool === tool,
    );
    const fresh: Step = { number, batch, tool, text: "", state: "open" };
    const open = steps[at] ?? fresh;
    const put = (change: Partial<Step>) => {
      steps[at < 0 ? steps.length : at] = { ...open, ...change };
    };
    if (type === "triage_phase") progress = payload as Schema["Progress"];
    if (type === "thinking_chunk") put({ text: open.text + payload.chunk });
    if (type === "thinking") put({ text: String(payload.thought), state: "done" });
    if (type === "tool_start") {
      steps.push({
        ...fresh,
        text: Object.values(payload.tool_args as object)
          .map(shown)
          .join(" "),
      });
    }
    if (type === "tool_complete") {
      put({ answer: String(payload.output_summary), state: payload.success ? "done" : "failed" });
    }
  }
  return { progress, steps };
}

function shown(value: unknown) {
  return typeof value === "string" ? value : JSON.stringify(value);
}
