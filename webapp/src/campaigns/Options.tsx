// The options of a new campaign: whose approval it needs, and those that are seldom changed.

import type { ChangeEvent } from "react";
import type { Schema } from "../api/client";
import { useApprovalTime } from "../api/project";
import { Choice, More, Pair, SelectField, TextField } from "../ui/Field";
import { duration } from "../ui/words";
import styles from "./Start.module.css";

export const DOLLARS = { type: "number", min: 0, max: 1_000_000, step: "any" };

const SANDBOXES: Record<Schema["SandboxChoice"], string> = {
  auto: "Whichever works",
  docker: "Docker",
  bubblewrap: "Bubblewrap",
  none: "None: run no tests",
};

/** The form's fields, as they were typed. */
export interface Typed {
  budget: string;
  perFix: string;
  tokens: string;
  concurrency: string;
  sandbox: Schema["SandboxChoice"];
  /** The project's while it is untouched. */
  model?: string;
}

/** An empty field leaves it to the server. */
export function amount(text: string) {
  return text ? Number(text) : undefined;
}

export type Approval = NonNullable<Schema["NewCampaign"]["approval"]>;

interface ApprovalsProps {
  chosen: Approval;
  isDisabled: boolean;
  onChoose: (approval: Approval) => void;
}

export function Approvals({ chosen, isDisabled, onChoose }: ApprovalsProps) {
  const allowed = useApprovalTime();
  const choice = (value: Approval, label: string, hint: string) => (
    <Choice
      type="radio"
      name="approval"
      label={label}
      hint={hint}
      checked={chosen === value}
      onChange={() => onChoose(value)}
    />
  );
  const silence = `With no answer in ${allowed ? duration(allowed) : "time"}, the fix ends.`;
  return (
    <fieldset className={styles.approval} disabled={isDisabled}>
      <legend>Approval</legend>
      {choice("each_edit", "Ask about each edit", `What you accept is published. ${silence}`)}
      {choice(
        "before_publish",
        "Review before publishing",
        "Checked changes wait in the review queue.",
      )}
      {choice("none", "Publish", "Each change that passes the checks goes out unread.")}
    </fieldset>
  );
}

interface Props {
  typed: Typed;
  model: string;
  isOpen: boolean;
  onChange: (some: Partial<Typed>) => void;
}

export function FurtherOptions({ typed, model, isOpen, onChange }: Props) {
  const bound = (name: keyof Typed) => ({
    value: typed[name],
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement>) =>
      onChange({ [name]: event.target.value }),
  });
  return (
    <More label="Further options" open={isOpen}>
      <Pair>
        <TextField
          {...bound("model")}
          label="Model"
          placeholder="None: recipes only"
          value={typed.model ?? model}
        />
        <TextField
          {...bound("concurrency")}
          label="Sessions at once"
          placeholder="Up to 16"
          type="number"
          min={1}
          max={1000}
        />
        <TextField
          {...bound("perFix")}
          {...DOLLARS}
          label="Budget for each fix, in dollars"
          placeholder="3, if the price is known"
        />
        <SelectField label="Sandbox" {...bound("sandbox")}>
          {Object.entries(SANDBOXES).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </SelectField>
        <TextField
          {...bound("tokens")}
          label="Budget in tokens"
          hint="5 million by default if the model's price is unknown."
          type="number"
          min={1}
        />
      </Pair>
    </More>
  );
}
