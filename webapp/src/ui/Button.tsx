import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import { withPageKey } from "../api/pageKey";
import styles from "./Button.module.css";

export interface Look {
  look?: "plain" | "primary" | "good" | "danger" | "quiet";
  icon?: LucideIcon;
}

type Props = ComponentProps<"button"> & Look & { busy?: boolean };

/**
 * While it is busy it keeps the focus, and takes no click. Nor does it take the second half of a
 * double click, whose first half may have been for another button that was in its place.
 */
export function Button({ look = "plain", icon: Icon, busy, onClick, children, ...rest }: Props) {
  return (
    <button
      type="button"
      className={styles.button}
      data-look={look}
      aria-disabled={busy || undefined}
      onClick={(event) => (busy || event.detail > 1 ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

/** An icon alone. The `label` names it, and shows on hover. */
export function IconButton({ label, ...rest }: Props & { label: string }) {
  return <Button look="quiet" title={label} aria-label={label} {...rest} />;
}

type LinkProps = Look & { href: string; download?: boolean; children: ReactNode };

export function LinkButton({ look = "plain", icon: Icon, children, ...link }: LinkProps) {
  const Anchor = link.download ? "a" : Link;
  const href = link.download ? withPageKey(link.href) : link.href;
  return (
    <Anchor className={styles.button} data-look={look} {...link} href={href}>
      {Icon && <Icon />}
      {children}
    </Anchor>
  );
}

export function Spinner() {
  return <LoaderCircle className={styles.spinner} />;
}
