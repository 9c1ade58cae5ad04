import {
  Bell,
  BookMarked,
  Bot,
  EyeOff,
  GitPullRequest,
  SlidersHorizontal,
  Waypoints,
} from "lucide-react";
import { Link, Redirect } from "wouter";
import { Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/States";
import { useSettings } from "./draft";
import styles from "./Settings.module.css";
import { StandingRules } from "./StandingRules";
import { General, GitHub, Model, Neo4j, Notifications, Repositories } from "./sections";

const SECTIONS = [
  { name: "general", label: "General", icon: SlidersHorizontal, Content: General },
  { name: "repositories", label: "Repositories", icon: BookMarked, Content: Repositories },
  { name: "rules", label: "Standing rules", icon: EyeOff, Content: StandingRules },
  { name: "github", label: "GitHub and pull requests", icon: GitPullRequest, Content: GitHub },
  { name: "notifications", label: "Notifications", icon: Bell, Content: Notifications },
  { name: "model", label: "Model", icon: Bot, Content: Model },
  { name: "neo4j", label: "Neo4j", icon: Waypoints, Content: Neo4j },
];

export function SettingsView({ section = "general" }: { section?: string }) {
  const settings = useSettings();
  const current = SECTIONS.find(({ name }) => name === section);
  if (!current) return <Redirect to="/settings" replace />;
  return (
    <Page title="Settings">
      <div className={styles.layout}>
        <nav aria-label="Settings">
          {SECTIONS.map(({ name, label, icon: Icon }) => (
            <Link
              key={name}
              href={`/settings/${name}`}
              aria-current={name === section ? "page" : undefined}
            >
              <Icon />
              {label}
            </Link>
          ))}
        </nav>
        <div className="stack">
          {settings.data?.fromRedamon && (
            <Notice tone="warn">
              RedAmon's settings rule this project. Before every run they replace its name, owner,
              default repository, branch prefix, approval and model, and the keys that RedAmon
              holds. Change those in RedAmon.
            </Notice>
          )}
          <Loaded query={settings}>{(saved) => <current.Content saved={saved} />}</Loaded>
        </div>
      </div>
    </Page>
  );
}
