import { PlugZap } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { forBrowser } from "../ui/advice";
import { Button } from "../ui/Button";
import { Notice, Refusal } from "../ui/States";
import type { Draft } from "./draft";

export type Service = "forge" | "neo4j" | "model" | "webhook";

/** A row of buttons with one that tests a connection. Only what is saved can be tested. */
export function TestConnection(props: { draft: Draft; service: Service; children?: ReactNode }) {
  const { draft, service, children } = props;
  const params = { path: { projectId: useProjectId(), service } };
  const test = useAction({
    async mutationFn() {
      await draft.save();
      return body(api.POST("/api/projects/{projectId}/connections/{service}/test", { params }));
    },
  });
  const { data, error, reset } = test;
  // An answer says nothing of the settings that were changed since.
  const isOutdated = draft.isDirty && data !== undefined;
  useEffect(() => {
    if (isOutdated) reset();
  }, [isOutdated, reset]);
  return (
    <>
      <div className="row">
        {children}
        <Button icon={PlugZap} busy={test.isPending} onClick={() => test.mutate()}>
          {draft.isDirty ? "Save and test" : "Test connection"}
        </Button>
      </div>
      {data && <Notice tone={data.works ? "good" : "bad"}>{forBrowser(data.detail)}</Notice>}
      <Refusal error={error} />
    </>
  );
}
