// A project's views, by address.

import { Bug, Compass } from "lucide-react";
import { Component, lazy, type ReactNode, Suspense, useEffect, useRef } from "react";
import { Route, Switch, useLocation } from "wouter";
import { Button, LinkButton } from "../ui/Button";
import { Empty, Loading } from "../ui/States";
import styles from "./Shell.module.css";

const Backlog = lazy(() => import("../backlog/BacklogView"));
const Remediation = lazy(() => import("../remediation/RemediationView"));
const Triage = lazy(() => import("../triage/TriageView"));
const Campaigns = lazy(() => import("../campaigns/CampaignsView"));
const Campaign = lazy(() => import("../campaigns/CampaignView"));
const Fix = lazy(() => import("../fix/FixView"));
const Review = lazy(() => import("../review/ReviewView"));
const Settings = lazy(() => import("../settings/SettingsView"));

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
        <Suspense fallback={<Loading />}>
          <Switch>
            <Route path="/">{() => <Backlog />}</Route>
            <Route path="/remediations/:id">{({ id }) => <Remediation id={id} />}</Route>
            <Route path="/triage">{() => <Triage />}</Route>
            <Route path="/campaigns">{() => <Campaigns />}</Route>
            <Route path="/campaigns/:id">{({ id }) => <Campaign id={id} />}</Route>
            <Route path="/campaigns/:campaignId/fixes/:id">{(ids) => <Fix {...ids} />}</Route>
            <Route path="/review">{() => <Review />}</Route>
            <Route path="/settings/:section?">
              {({ section }) => <Settings section={section} />}
            </Route>
            <Empty
              icon={Compass}
              title="There is no such page"
              actions={<LinkButton href="/">See the remediations</LinkButton>}
            />
          </Switch>
        </Suspense>
      </Crashes>
    </main>
  );
}

/** Also catches a view whose script could not be fetched, as after an upgrade of the server. */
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
