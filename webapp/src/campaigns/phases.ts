// The phases of a fix session, in order, each with one name and one colour everywhere.

import type { Schema } from "../api/client";

export type Phase = Extract<Schema["Event"], { type: "phase_entered" }>["phase"];

/** The colours are for areas. Only the phase that waits for a person is warm. */
export const PHASES: Record<Phase, { label: string; colour: string }> = {
  cloning_repo: { label: "Cloning", colour: "var(--info-fill)" },
  exploring_codebase: { label: "Reading", colour: "light-dark(#8fc1f5, #7db4ee)" },
  implementing_fix: { label: "Fixing", colour: "var(--accent-fill)" },
  awaiting_approval: { label: "Needs you", colour: "var(--medium-fill)" },
  verifying_fix: { label: "Checking", colour: "light-dark(#17a9bd, #2bb8cc)" },
  checked: { label: "Checked", colour: "light-dark(#b5e2c4, #2d5540)" },
  creating_pr: { label: "Publishing", colour: "light-dark(#1a7f42, #3fb56d)" },
};
