// What a view is laid out with.

import { ChevronLeft } from "lucide-react";
import { type ReactNode, useId } from "react";
import { Link } from "wouter";
import styles from "./Page.module.css";

interface PageProps {
  title: string;
  back?: { href: string; label: string };
  /** A line under the title: badges, or a sentence. */
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, back, about, actions, children }: PageProps) {
  return (
    <div className="stack">
      <title>{`${title} · CypherFix`}</title>
      <div className={styles.heading}>
        <div>
          {back && (
            <Link href={back.href} className={styles.back}>
              <ChevronLeft />
              {back.label}
            </Link>
          )}
          <h1>{title}</h1>
          {about && <div className="row muted">{about}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  title?: ReactNode;
  actions?: ReactNode;
  /** Its content reaches the edges, as a table's does. */
  flush?: boolean;
  children: ReactNode;
}

export function Card({ title, actions, flush, children }: CardProps) {
  const id = useId();
  return (
    <section className={styles.card} aria-labelledby={title ? id : undefined}>
      {title && (
        <header>
          <h2 id={id}>{title}</h2>
          {actions && <div className="row">{actions}</div>}
        </header>
      )}
      {flush ? children : <div className={styles.padded}>{children}</div>}
    </section>
  );
}

/** An address that came from outside is a link only if it is a web address. */
export function ExternalLink({ href, children }: { href: string; children: ReactNode }) {
  if (!/^https?:\/\//i.test(href)) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}
