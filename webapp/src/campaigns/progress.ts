// What has become of a campaign's fixes since they ended, and what resuming it would take.

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, body, type Schema } from "../api/client";
import { POLL_MS, useProjectId } from "../api/project";
import type { Timeline } from "./timeline";

export type Progress = Schema["CampaignProgress"];
export type Now = Schema["FixProgress"];

/** Reviews and merges go on when a campaign is done, and are not in its log. */
export function useProgress({ campaignId: id, state, updatedAt }: Timeline["facts"]) {
  const path = { projectId: useProjectId(), id };
  return useQuery({
    queryKey: [path.projectId, "progress", id, state, updatedAt],
    queryFn: () =>
      body(api.GET("/api/projects/{projectId}/campaigns/{id}/progress", { params: { path } })),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS,
  });
}

const AS_LEFT: Partial<Record<Schema["Outcome"], Now["state"]>> = {
  pr_created: "in_pull_request",
  branch_created: "on_branch",
  awaiting_review: "awaiting_review",
};

/** Whether it stands elsewhere than its outcome says. */
export function hasMovedOn(outcome: Schema["Outcome"], { state }: Now) {
  return state !== (AS_LEFT[outcome] ?? "open") && state !== "in_progress";
}
