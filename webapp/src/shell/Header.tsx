// The top of every page: the project picker and the project's tabs.

import {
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
import { useCounts, useProjectId, useProjects } from "../api/project";
import { IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { number } from "../ui/words";
import mark from "./mark.svg";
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
  const open = Object.values(counts?.openBySeverity ?? {}).reduce((sum, one) => sum + one, 0);
  const tabs = [
    { href: "/", label: "Remediations", icon: ShieldAlert, tally: open },
    { href: "/review", label: "Review", icon: GitPullRequest, tally: counts?.awaitingReview },
    { href: "/campaigns", label: "Campaigns", icon: Rocket },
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
      <IconButton icon={Plus} label="New project" onClick={() => setIsCreating(true)} />
      {isCreating && <NewProject onCreated={open} onClose={() => setIsCreating(false)} />}
    </div>
  );
}

interface NewProjectProps {
  onCreated: (id: string) => void;
  onClose: () => void;
}

function NewProject({ onCreated, onClose }: NewProjectProps) {
  const [name, setName] = useState("");
  const id =
    name
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-") ?? "";
  const create = useAction({
    mutationFn: () => body(api.POST("/api/projects", { body: { id, name } })),
    onSuccess: (project) => onCreated(project.id),
  });
  return (
    <Dialog title="New project" confirm="Create" action={create} onClose={onClose}>
      <TextField
        label="Name"
        hint={id ? `Commands reach it with --project ${id}.` : "Projects share nothing."}
        required
        maxLength={100}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
    </Dialog>
  );
}
