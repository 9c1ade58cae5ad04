// Labelled controls.

import { type ComponentProps, type ReactNode, useId } from "react";
import styles from "./Field.module.css";

interface Labelled {
  label: string;
  hint?: ReactNode;
}

type Control = (props: { id: string; "aria-describedby"?: string }) => ReactNode;

export function Field({ label, hint, children }: Labelled & { children: Control }) {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className={styles.field}>
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

export function TextField({ label, hint, ...input }: Labelled & ComponentProps<"input">) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input autoComplete="off" spellCheck={false} {...ids} {...input} />}
    </Field>
  );
}

/** A checkbox, or with `type="radio"` one of several. */
export function Choice({ label, hint, ...input }: Labelled & ComponentProps<"input">) {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className={styles.choice}>
      <input id={id} type="checkbox" aria-describedby={hintId} {...input} />
      <label htmlFor={id}>{label}</label>
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}
