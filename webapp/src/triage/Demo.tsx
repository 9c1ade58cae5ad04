import { useMutation } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { useLocation } from "wouter";
import { api, body } from "../api/client";
import { useProjectId, useProjects } from "../api/project";
import { Button, LinkButton } from "../ui/Button";
import { Refusal } from "../ui/States";
import styles from "./FirstRun.module.css";
import { addressOf } from "./queries";

const DEMO = "demo";

/** It goes into this project while that is empty, and else into one of its own. */
export function Demo({ isEmpty }: { isEmpty: boolean }) {
  const current = useProjectId();
  const projectId = isEmpty ? current : DEMO;
  const isThere = useProjects().data?.some(({ id }) => id === DEMO) && !isEmpty;
  const [, navigate] = useLocation();
  const load = useMutation({
    mutationFn: () =>
      body(api.POST("/api/projects/{projectId}/triages/demo", { params: { path: { projectId } } })),
    onSuccess: ({ triageId }) => navigate(`~/projects/${projectId}${addressOf(triageId)}`),
  });
  if (current === DEMO && !isEmpty) return null;
  return (
    <>
      <div className={styles.demo}>
        <FlaskConical />
        <p>
          <b>Look around first</b>
          <span className="muted">
            Load a small vulnerable shop into {isEmpty ? "this project" : "a project of its own"}.
            It needs no token or model.
          </span>
        </p>
        {isThere ? (
          <LinkButton href={`~/projects/${DEMO}`}>Open the demo</LinkButton>
        ) : (
          <Button busy={load.isPending} onClick={() => load.mutate()}>
            Load the demo
          </Button>
        )}
      </div>
      <Refusal error={load.error} />
    </>
  );
}
