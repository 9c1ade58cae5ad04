// What the triage views read.

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, body, page } from "../api/client";
import { POLL_MS, useProjectId } from "../api/project";
import { isLive } from "../api/states";

export function useTriages(limit: number) {
  const projectId = useProjectId();
  const params = { path: { projectId }, query: { limit } };
  return useQuery({
    queryKey: [projectId, "triages", limit],
    queryFn: () => page(api.GET("/api/projects/{projectId}/triages", { params })),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => state.data?.rows.some((one) => isLive(one.state)) && POLL_MS,
  });
}

export function useTriage(id: string) {
  const projectId = useProjectId();
  const params = { path: { projectId, id } };
  return useQuery({
    queryKey: [projectId, "triage", id],
    queryFn: () => body(api.GET("/api/projects/{projectId}/triages/{id}", { params })),
    refetchInterval: ({ state }) => (state.data && isLive(state.data.state) ? POLL_MS : false),
  });
}

export function addressOf(triageId: string) {
  return `/triage?run=${triageId}`;
}
