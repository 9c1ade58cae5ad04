// A project's views, by address.

import { Bug, Compass } from "lucide-react";
import { Component, type ReactNode, useEffect, useRef } from "react";
import { Route, Switch, useLocation } from "wouter";
import { BacklogView } from "../backlog/BacklogView";
import { CampaignsView } from "../campaigns/CampaignsView";
import { CampaignView } from "../campaigns/CampaignView";
import { FixView } from "../fix/FixView";
import { RemediationView } from "../remediation/RemediationView";
import { ReviewView } from "../review/ReviewView";
import { SettingsView } from "../settings/SettingsView";
import { StatusView } from "../status/StatusView";
import { TriageView } from "../triage/TriageView";
import { Button, LinkButton } from "../ui/Button";
import { Empty } from "../ui/States";
import styles from "./Shell.module.css";

/** `children` stand above every view. */
export function Views({ children }: { children: ReactNode }) {
  const [location] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(location);

  // As after a page load, reading and tabbing start at the top of the new view.
  useEffect(() => {
    if (shown.current === location) return;
    shown.current = location;
    main.current?.focus({ preventScroll: true });
    window.scrollTo(0, 0);
  }, [location]);

  return (
    <main ref={main} id="main" className={styles.main} tabIndex={-1}>
      {children}
      <Crashes key={location}>
        <Switch>
          <Route path="/">{() => <BacklogView />}</Route>
          <Route path="/remediations/:id">{({ id }) => <RemediationView id={id} />}</Route>
          <Route path="/triage">{() => <TriageView />}</Route>
          <Route path="/campaigns">{() => <CampaignsView />}</Route>
          <Route path="/campaigns/:id">{({ id }) => <CampaignView id={id} />}</Route>
          <Route path="/campaigns/:campaignId/fixes/:id">{(ids) => <FixView {...ids} />}</Route>
          <Route path="/status">{() => <StatusView />}</Route>
          <Route path="/review">{() => <ReviewView />}</Route>
          <Route path="/settings/:section?">
            {({ section }) => <SettingsView section={section} />}
          </Route>
          <Empty
            icon={Compass}
            title="There is no such page"
            actions={<LinkButton href="/">See the remediations</LinkButton>}
          />
        </Switch>
      </Crashes>
    </main>
  );
}

class Crashes extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    const reload = <Button onClick={() => window.location.reload()}>Reload</Button>;
    return (
      <Empty icon={Bug} title="This view could not be shown" actions={reload}>
        {this.state.error.message}
      </Empty>
    );
  }
}
