// The toolbar's menus.

import { ChevronDown, Download, type LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { withPageKey } from "../api/pageKey";
import { useProjectId } from "../api/project";
import { Button } from "../ui/Button";
import { type Filters, toQuery, toSearch } from "./filters";
import styles from "./Toolbar.module.css";

interface Props {
  label: ReactNode;
  icon?: LucideIcon;
  children: ReactNode;
}

/** A button that unfolds a panel. Escape, a link in it, or a click or the focus elsewhere ends it. */
export function Menu({ label, icon, children }: Props) {
  const [isOpen, setIsOpen] = useState(false);
  const menu = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const element = menu.current;
    if (!isOpen || !element) return;
    const listening = new AbortController();
    const { signal } = listening;
    const leave = ({ target }: Event) => element.contains(target as Node) || setIsOpen(false);
    const close = () => {
      setIsOpen(false);
      element.querySelector("button")?.focus();
    };
    document.addEventListener("pointerdown", leave, { signal });
    document.addEventListener("focusin", leave, { signal });
    document.addEventListener("keydown", ({ key }) => key === "Escape" && close(), { signal });
    element.addEventListener("click", (it) => (it.target as Element).closest("a") && close(), {
      signal,
    });
    return () => listening.abort();
  }, [isOpen]);

  // It can hold the focus, so that pressing on a label in it does not send the focus outside.
  return (
    <div ref={menu} className={styles.menu} data-open-menu={isOpen || undefined} tabIndex={-1}>
      <Button icon={icon} aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
        {label}
        <ChevronDown className="muted" />
      </Button>
      <div className={styles.panel} hidden={!isOpen}>
        {children}
      </div>
    </div>
  );
}

const FORMATS = [
  ["csv", "CSV", "Spreadsheets"],
  ["markdown", "Markdown", "Tickets and wikis"],
  ["json", "JSON", "Every field"],
  ["sarif", "SARIF", "Code scanning"],
] as const;

export function ExportMenu({ filters }: { filters: Filters }) {
  const path = `/api/projects/${useProjectId()}/export`;
  return (
    <Menu label="Export" icon={Download}>
      <p>The rows that match, as</p>
      {FORMATS.map(([format, label, use]) => (
        <a
          key={format}
          href={withPageKey(path + toSearch({ format, ...toQuery(filters) }))}
          download
        >
          <span>{label}</span>
          <small>{use}</small>
        </a>
      ))}
    </Menu>
  );
}
