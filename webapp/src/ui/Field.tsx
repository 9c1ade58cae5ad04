// Labelled controls, and what they are grouped with.

import { type ComponentProps, type ReactNode, type SyntheticEvent, useId } from "react";
import styles from "./Field.module.css";

interface Labelled {
  label: string;
  hint?: ReactNode;
}

type Control = (props: { id: string; "aria-describedby"?: string }) => ReactNode;

type FormProps = Omit<ComponentProps<"form">, "onSubmit"> & { onSubmit: () => void };

/** Submitting it loads no page. */
export function Form({ onSubmit, ...form }: FormProps) {
  function submit(event: SyntheticEvent) {
    event.preventDefault();
    onSubmit();
  }
  return <form {...form} onSubmit={submit} />;
}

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
      {(ids) => (
        <input autoComplete="off" spellCheck={false} onInput={refuseBlank} {...ids} {...input} />
      )}
    </Field>
  );
}

/** To the browser, spaces fill a required field. */
function refuseBlank({ currentTarget: field }: SyntheticEvent<HTMLInputElement>) {
  const isBlank = field.required && /^\s+$/.test(field.value);
  field.setCustomValidity(isBlank ? "Write more than spaces." : "");
}

export function SelectField({ label, hint, ...select }: Labelled & ComponentProps<"select">) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <select {...ids} {...select} />}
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

/** Fields side by side, where there is room. */
export function Pair({ children }: { children: ReactNode }) {
  return <div className={styles.pair}>{children}</div>;
}

/** It unfolds when a field in it is invalid, as the browser cannot point at a hidden one. */
export function More({ label, open, children }: ComponentProps<"details"> & { label: string }) {
  return (
    <details
      className={styles.more}
      open={open}
      onInvalidCapture={({ currentTarget }) => {
        currentTarget.open = true;
      }}
    >
      <summary>{label}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}
