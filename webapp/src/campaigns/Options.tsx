// The options of a new campaign that are seldom changed.

import { type ChangeEvent, useState } from "react";
import type { Schema } from "../api/client";
import { Field, TextField } from "../ui/Field";
import styles from "./Start.module.css";

export const DOLLARS = { type: "number", min: 0, max: 1_000_000, step: "any", required: true };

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

interface Props {
  typed: Typed;
  model: string;
  onChange: (some: Partial<Typed>) => void;
}

export function FurtherOptions({ typed, model, onChange }: Props) {
  const [isOpen, setOpen] = useState(false);
  const bound = (name: keyof Typed) => ({
    value: typed[name],
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement>) =>
      onChange({ [name]: event.target.value }),
    // The browser cannot point at a field that is folded away.
    onInvalid: () => setOpen(true),
  });
  return (
    <details
      className={styles.further}
      open={isOpen}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>Further options</summary>
      <div className={styles.pair}>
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
        <TextField {...bound("perFix")} {...DOLLARS} label="Budget for each fix, in dollars" />
        <Field label="Sandbox">
          {(ids) => (
            <select {...ids} {...bound("sandbox")}>
              {Object.entries(SANDBOXES).map(([value, label]) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </select>
          )}
        </Field>
        <TextField
          {...bound("tokens")}
          label="Budget in tokens"
          hint="Dollars cannot hold a model whose price is unknown."
          placeholder="None"
          type="number"
          min={1}
        />
      </div>
    </details>
  );
}
