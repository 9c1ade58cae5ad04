// What a view shows in place of its content: loading, nothing, or an error.

import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { hasStatus } from "../api/cache";
import { Button, Spinner } from "./Button";
import styles from "./States.module.css";

const ICONS = { accent: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Loading() {
  return (
    <div className={styles.loading} role="status">
      <Spinner /> Loading
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, actions, children }: EmptyProps) {
  return (
    <div className={styles.empty}>
      <Icon />
      <h2>{title}</h2>
      {children && <p className="muted">{children}</p>}
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

export function Notice({ tone, children }: { tone: keyof typeof ICONS; children: ReactNode }) {
  const Icon = ICONS[tone];
  const role = tone === "bad" ? "alert" : "status";
  return (
    <div className={styles.notice} style={{ color: `var(--${tone})` }} role={role}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

/** Why an action failed, if it did. */
export function Refusal({ error }: { error?: Error | null }) {
  return error && <Notice tone="bad">{error.message}</Notice>;
}

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}

/** What was read before stays on show when a later reading fails, under the error. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.data !== undefined) {
    return (
      <>
        <Refusal error={query.error} />
        {children(query.data)}
      </>
    );
  }
  if (!query.error) return <Loading />;
  return (
    <div role="alert">
      <Empty
        icon={CircleAlert}
        title={hasStatus(query.error, 404) ? "Not found" : "This could not be loaded"}
        actions={<Button onClick={() => query.refetch()}>Try again</Button>}
      >
        {query.error.message}
      </Empty>
    </div>
  );
}
