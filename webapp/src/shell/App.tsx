// Who is signed in, and which project they are in.

import { WifiOff } from "lucide-react";
import { useEffect, useState } from "react";
import { Redirect, Route, Switch } from "wouter";
import { hasStatus } from "../api/cache";
import { useIsConnected } from "../api/connection";
import { ProjectId, useMe, useProjects } from "../api/project";
import { Loaded, Notice } from "../ui/States";
import { Header } from "./Header";
import styles from "./Shell.module.css";
import { SignIn } from "./SignIn";
import { Views } from "./Views";

const LAST_PROJECT = "cypherfix-project";
const DEFAULT_PROJECT = "default";

export function App() {
  const me = useMe();
  const isConnected = useIsConnected();
  // While a query is asked again it has no error, and the form must stay as it is.
  const [isSignedOut, setIsSignedOut] = useState(false);
  if (hasStatus(me.error, 401) && !isSignedOut) setIsSignedOut(true);
  if (me.isSuccess && isSignedOut) setIsSignedOut(false);
  if (isSignedOut) return <SignIn />;
  return (
    <>
      <div role="status">
        {!isConnected && (
          <p className={styles.lost}>
            <WifiOff /> Connection lost. Trying again…
          </p>
        )}
      </div>
      <Switch>
        <Route path="/projects/:projectId" nest>
          {({ projectId }) => <Project id={projectId} />}
        </Route>
        <Route>
          <Loaded query={me}>{({ projectId }) => <Landing only={projectId} />}</Loaded>
        </Route>
      </Switch>
    </>
  );
}

function Project({ id }: { id: string }) {
  const exists = useProjects(id).data?.some((project) => project.id === id);
  const only = useMe().data?.projectId;
  useEffect(() => {
    if (exists) localStorage.setItem(LAST_PROJECT, id);
  }, [id, exists]);
  if (only && only !== id) return <Redirect to={`~/projects/${only}`} replace />;
  return (
    <ProjectId value={id}>
      <Header />
      <Views key={id}>
        {exists === false && id !== DEFAULT_PROJECT && (
          <Notice tone="warn">There is no project “{id}” yet. Setting it up creates it.</Notice>
        )}
      </Views>
    </ProjectId>
  );
}

/** Leads to the project that was open last, or else to the first. */
function Landing({ only }: { only: string | null }) {
  return (
    <Loaded query={useProjects()}>
      {(projects) => {
        const last = projects.find(({ id }) => id === localStorage.getItem(LAST_PROJECT));
        const id = only ?? (last ?? projects[0])?.id ?? DEFAULT_PROJECT;
        return <Redirect to={`/projects/${id}`} replace />;
      }}
    </Loaded>
  );
}
