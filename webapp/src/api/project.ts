// The project that the page is in, and what every view reads about it.

import { useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { ME } from "./cache";
import { api, body } from "./client";
import type { paths } from "./schema";

export const POLL_MS = 4000;

export const ProjectId = createContext("");

export function useProjectId() {
  return use(ProjectId);
}

type Resource =
  "backlog" | "counts" | "owners" | "reports" | "repositories" | "standing-rules" | "threats";
type Route<Name extends Resource> = paths[`/api/projects/{projectId}/${Name}`]["get"];
type Content<Name extends Resource> = Route<Name>["responses"][200]["content"]["application/json"];

/** Reads a route of the project that takes no other parameter. */
export function useResource<Name extends Resource>(name: Name, refetchInterval?: number) {
  const projectId = useProjectId();
  const path = `/api/projects/{projectId}/${name as Resource}` as const;
  return useQuery({
    queryKey: [projectId, name],
    queryFn: () =>
      body(api.GET(path, { params: { path: { projectId } } })) as Promise<Content<Name>>,
    refetchInterval,
  });
}

export function useCounts() {
  return useResource("counts", POLL_MS);
}

/** While `awaited` is not among them, they are asked for again. */
export function useProjects(awaited?: string) {
  return useQuery({
    queryKey: ["/projects"],
    queryFn: () => body(api.GET("/api/projects")),
    refetchInterval: ({ state }) =>
      awaited && !state.data?.some(({ id }) => id === awaited) ? POLL_MS : false,
  });
}

export function useMe() {
  return useQuery({ queryKey: ME, queryFn: () => body(api.GET("/api/me")) });
}

/** Whether the token may make, open and delete projects, and is not limited to one. */
export function useIsUnlimited() {
  return useMe().data?.projectId === null;
}

export function useServer() {
  return useQuery({ queryKey: ["/server"], queryFn: () => body(api.GET("/api/server")) });
}

/** How many milliseconds an edit waits for a decision, once the server has said. */
export function useApprovalTime() {
  const server = useServer().data;
  return server && server.approvalSeconds * 1000;
}
