// Controls that each edit one setting of a draft.

import type { ComponentProps, ReactNode } from "react";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Choice, Field, TextField } from "../ui/Field";
import type { Draft, NameOf, SecretName } from "./draft";
import styles from "./Form.module.css";

interface Of<Name> {
  draft: Draft;
  name: Name;
  label: string;
  hint?: ReactNode;
}

export function Text({ draft, name, ...rest }: Of<NameOf<string>> & ComponentProps<"input">) {
  return (
    <TextField
      {...rest}
      value={draft.values[name] ?? ""}
      onChange={(event) => draft.set({ [name]: event.target.value })}
    />
  );
}

/** The server trims each entry and drops the empty ones. */
export function List({ draft, name, ...rest }: Of<NameOf<string[]>>) {
  return (
    <TextField
      {...rest}
      value={draft.changes[name]?.join(",") ?? draft.saved[name]?.join(", ") ?? ""}
      onChange={(event) => draft.set({ [name]: event.target.value.split(",") })}
    />
  );
}

export function Switch({ draft, name, ...rest }: Of<NameOf<boolean>>) {
  return (
    <Choice
      {...rest}
      checked={draft.values[name] ?? false}
      onChange={(event) => draft.set({ [name]: event.target.checked })}
    />
  );
}

interface SecretProps extends Of<SecretName> {
  /** The setting that says where it is sent. When that changes, the server drops it. */
  address?: NameOf<string>;
  isLong?: boolean;
}

export function Secret({ draft, name, label, hint, address, isLong }: SecretProps) {
  const typed = draft.changes[name];
  const isSet = draft.saved.secretsSet?.includes(name) ?? false;
  const isMoved = isSet && !typed && address !== undefined && address in draft.changes;
  const isKept = isSet && typed !== "" && !isMoved;
  const control = {
    value: typed ?? "",
    placeholder: isKept ? "Type to replace it" : undefined,
    spellCheck: false,
    onChange: (event: { target: { value: string } }) =>
      draft.set({ [name]: event.target.value || undefined }),
  };
  return (
    <Field label={label} hint={isMoved ? "The address changed. Enter it again to keep it." : hint}>
      {(ids) => (
        <div className={styles.secret}>
          {isLong ? (
            <textarea rows={2} autoComplete="off" {...ids} {...control} />
          ) : (
            <input type="password" autoComplete="new-password" {...ids} {...control} />
          )}
          {typed ? (
            <Badge tone="warn" label="Not saved" />
          ) : isKept ? (
            <Badge tone="good" label="Set" />
          ) : (
            <Badge tone={isSet ? "warn" : "muted"} label={isSet ? "To be removed" : "Not set"} />
          )}
          {isSet && !isMoved && (
            <Button
              look="quiet"
              aria-label={`${isKept ? "Remove" : "Keep"}: ${label}`}
              onClick={() => draft.set({ [name]: isKept ? "" : undefined })}
            >
              {isKept ? "Remove" : "Keep"}
            </Button>
          )}
        </div>
      )}
    </Field>
  );
}
