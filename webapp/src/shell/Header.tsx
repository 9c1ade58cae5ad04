import { useMutation } from "@tanstack/react-query";
import {
  GitPullRequest,
  LogOut,
  Radar,
  Rocket,
  Settings,
  ShieldAlert,
  SunMoon,
} from "lucide-react";
import { Link, useLocation } from "wouter";
import { api, body } from "../api/client";
import { useCounts } from "../api/project";
import { Button } from "../ui/Button";
import { number } from "../ui/words";
import mark from "./mark.svg";
import { ProjectPicker } from "./ProjectPicker";
import styles from "./Shell.module.css";
import { switchTheme } from "./theme";

export function Header() {
  const signOut = useMutation({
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
          <Button look="quiet" icon={SunMoon} {...named("Switch theme")} onClick={switchTheme} />
          <Button
            look="quiet"
            icon={LogOut}
            {...named("Sign out")}
            onClick={() => signOut.mutate()}
          />
        </div>
      </div>
      <Tabs />
    </header>
  );
}

function named(name: string) {
  return { title: name, "aria-label": name };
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
