import { useState } from "react";
import { useAction } from "../api/action";
import { hasStatus } from "../api/cache";
import { api, body } from "../api/client";
import { Button } from "../ui/Button";
import { Form, TextField } from "../ui/Field";
import { Card } from "../ui/Page";
import { Notice, Refusal } from "../ui/States";
import mark from "./mark.svg";
import styles from "./Shell.module.css";

const NOT_ACCEPTED = new Error("That token was not accepted.");
const LINK_REFUSED = "#link-refused"; // where the server leads a wrong sign-in link

export function SignIn() {
  const [token, setToken] = useState("");
  const signIn = useAction({
    mutationFn: () =>
      body(api.POST("/api/sign-in", { headers: { Authorization: `Bearer ${token.trim()}` } })),
  });
  return (
    <main className={styles.signIn}>
      <img src={mark} alt="" width={48} height={48} />
      <h1>Sign in to CypherFix</h1>
      <Card>
        <Form className="stack" onSubmit={signIn.mutate}>
          {location.hash === LINK_REFUSED && signIn.isIdle && (
            <Notice tone="bad">
              That link is not valid: it is cut short, or its token was revoked.
            </Notice>
          )}
          <TextField
            label="Token"
            type="password"
            autoComplete="current-password"
            autoFocus
            required
            pattern="\s*[!-~]+\s*"
            value={token}
            onChange={(event) => setToken(event.target.value)}
            hint={
              <>
                To make one, run <code>cypherfix token create NAME</code> on the server.
              </>
            }
          />
          <Refusal error={hasStatus(signIn.error, 401) ? NOT_ACCEPTED : signIn.error} />
          <Button type="submit" look="primary" busy={signIn.isPending}>
            Sign in
          </Button>
        </Form>
      </Card>
    </main>
  );
}
