// Reading the review queue, and deciding on what is in it.

import { queryOptions, useQuery } from "@tanstack/react-query";
import { useAction } from "../api/action";
import { cache } from "../api/cache";
import { api, body, type Schema } from "../api/client";
import { POLL_MS, useProjectId } from "../api/project";
import { inPlace } from "./order";

export type Row = Schema["OutlinedChange"];

export interface Decision {
  verb: "accept" | "reject";
  /** As they were shown: the server refuses the decision if one has changed since. */
  changes: Row[];
  reason?: string;
}

export type Decided = Decision & Schema["Decided"];

export function useQueue() {
  const projectId = useProjectId();
  const queryKey = [projectId, "review"];
  return useQuery({
    queryKey,
    async queryFn() {
      const params = { path: { projectId } };
      const now = await body(api.GET("/api/projects/{projectId}/review/outline", { params }));
      return inPlace(cache.getQueryData<Row[]>(queryKey) ?? [], now);
    },
    // A campaign or another reviewer may change it at any time.
    refetchInterval: POLL_MS,
    // The next visit starts with the most urgent again.
    gcTime: 0,
  });
}

/** Never read again, so that a change is not swapped under its reader. */
export function changeQuery(projectId: string, { remediationId: id, digest }: Row) {
  const params = { path: { projectId, id } };
  return queryOptions({
    queryKey: [projectId, "review", id, digest],
    queryFn: () => body(api.GET("/api/projects/{projectId}/review/changes/{id}", { params })),
    staleTime: "static",
  });
}

export function useDecision(onDecided: (decided: Decided) => void) {
  const projectId = useProjectId();
  const params = { path: { projectId } };
  return useAction({
    mutationFn({ verb, changes: shown, reason }: Decision) {
      const changes = shown.map(({ remediationId, digest }) => ({ remediationId, digest }));
      return body(
        verb === "accept"
          ? api.POST("/api/projects/{projectId}/review/accept", { params, body: { changes } })
          : api.POST("/api/projects/{projectId}/review/reject", {
              params,
              body: { changes, reason },
            }),
      );
    },
    onSuccess(answer, decision) {
      const gone = new Set(answer.remediationIds);
      cache.setQueryData<Row[]>([projectId, "review"], (rows) =>
        rows?.filter((row) => !gone.has(row.remediationId)),
      );
      onDecided({ ...decision, ...answer });
    },
  });
}
