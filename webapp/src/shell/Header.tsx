// The top of every page: the project picker and the project's tabs.

import {
  ChartColumn,
  GitPullRequest,
  LogOut,
  Plus,
  Radar,
  Rocket,
  Settings,
  ShieldAlert,
  SunMoon,
} from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useCounts, useIsUnlimited, useProjectId, useProjects } from "../api/project";
import { IconButton } from "../ui/Button";
import { number, sum } from "../ui/words";
import mark from "./mark.svg";
import { NewProject } from "./NewProject";
import styles from "./Shell.module.css";
import { switchTheme } from "./theme";

export function Header() {
  const signOut = useAction({
    mutationFn: () => body(api.POST("/api/sign-out")),
    onSuccess: () => window.location.assign("/"),
  });
  return (
    <header className={styles.header}>
      <a href="#main" className={styles.skip}>
        Skip to the content
      </a>
      <div className={styles.bar}>
        <Link href="/" className={styles.brand} aria-label="CypherFix">
          <img src={mark} alt="" width={26} height={26} />
          <span>CypherFix</span>
        </Link>
        <ProjectPicker />
        <div className={styles.tools}>
          <IconButton icon={SunMoon} label="Switch theme" onClick={switchTheme} />
          <IconButton icon={LogOut} label="Sign out" onClick={() => signOut.mutate()} />
        </div>
      </div>
      <Tabs />
    </header>
  );
}

function Tabs() {
  const counts = useCounts().data;
  const [location] = useLocation();
  const current = `/${location.split("/")[1]}`.replace("/remediations", "/");
  const open = sum(counts?.openBySeverity ?? {});
  const tabs = [
    { href: "/", label: "Remediations", icon: ShieldAlert, tally: open },
    { href: "/review", label: "Review", icon: GitPullRequest, tally: counts?.awaitingReview },
    { href: "/campaigns", label: "Campaigns", icon: Rocket },
    { href: "/status", label: "Status", icon: ChartColumn },
    { href: "/triage", label: "Triage", icon: Radar },
    { href: "/settings", label: "Settings", icon: Settings },
  ];
  return (
    <nav className={styles.tabs} aria-label="Project">
      {tabs.map(({ href, label, icon: Icon, tally }) => (
        <Link key={href} href={href} aria-current={href === current ? "page" : undefined}>
          <Icon />
          {label}
          {tally ? <span>{number(tally)}</span> : null}
        </Link>
      ))}
    </nav>
  );
}

function ProjectPicker() {
  const id = useProjectId();
  const [, navigate] = useLocation();
  const [isCreating, setIsCreating] = useState(false);
  const mayCreate = useIsUnlimited();
  const stored = useProjects().data ?? [];
  const projects = stored.some((one) => one.id === id) ? stored : [...stored, { id, name: id }];

  function open(chosen: string) {
    setIsCreating(false);
    navigate(`~/projects/${chosen}`);
  }

  return (
    <div className={styles.picker}>
      <select aria-label="Project" value={id} onChange={(event) => open(event.target.value)}>
        {projects.map((project) => (
          <option key={project.id} value={project.id}>
            {project.name}
          </option>
        ))}
      </select>
      {mayCreate && (
        <IconButton icon={Plus} label="New project" onClick={() => setIsCreating(true)} />
      )}
      {isCreating && <NewProject onCreated={open} onClose={() => setIsCreating(false)} />}
    </div>
  );
}
