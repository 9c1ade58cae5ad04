import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import styles from "./Button.module.css";

interface Look {
  look?: "plain" | "primary" | "good" | "danger" | "quiet";
  icon?: LucideIcon;
}

type Props = ComponentProps<"button"> & Look & { busy?: boolean };

/** While it is busy it keeps the focus, and takes no click. */
export function Button({ look = "plain", icon: Icon, busy, onClick, children, ...rest }: Props) {
  return (
    <button
      type="button"
      className={styles.button}
      data-look={look}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

type LinkProps = Look & { href: string; download?: boolean; children: ReactNode };

export function LinkButton({ look = "plain", icon: Icon, children, ...link }: LinkProps) {
  const Anchor = link.download ? "a" : Link;
  return (
    <Anchor className={styles.button} data-look={look} {...link}>
      {Icon && <Icon />}
      {children}
    </Anchor>
  );
}

export function Spinner() {
  return <LoaderCircle className={styles.spinner} />;
}
