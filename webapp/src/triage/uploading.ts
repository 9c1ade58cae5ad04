// Sending reports to the server. That goes on when the page that began it is left.

import { useMutationState } from "@tanstack/react-query";
import { useAction } from "../api/action";
import { cache } from "../api/cache";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";

/** Two files may have one name. */
interface Upload {
  id: number;
  file: File;
}

let lastId = 0;

export function useUpload() {
  const projectId = useProjectId();
  const upload = useAction({
    mutationKey: [projectId, "upload"],
    scope: { id: "upload" }, // one at a time, as the server reads each as it arrives
    gcTime: Infinity, // a refusal stays until it is cleared
    mutationFn: ({ file }: Upload) =>
      body(
        api.POST("/api/projects/{projectId}/reports", {
          params: { path: { projectId }, query: { name: file.name, replace: false } },
          headers: { "Content-Type": "application/octet-stream" },
          body: "",
          bodySerializer: () => file,
        }),
      ),
    // So that there is no moment in which it is neither on its way nor listed.
    onSuccess: (report) =>
      cache.setQueryData<Schema["Report"][]>([projectId, "reports"], (reports = []) => [
        ...reports.filter(({ name }) => name !== report.name),
        report,
      ]),
  });
  return (file: File) => upload.mutate({ id: ++lastId, file });
}

/** The files that are on their way, and those that were refused. */
export function usePendingUploads() {
  return useMutationState({
    filters: {
      mutationKey: [useProjectId(), "upload"],
      predicate: ({ state }) => state.status === "pending" || state.status === "error",
    },
    select: ({ mutationId, state }) => ({
      id: mutationId,
      name: (state.variables as Upload).file.name,
      refusal: state.error?.message,
    }),
  });
}

export function clearRefusal(id: number) {
  const mutations = cache.getMutationCache();
  const refused = mutations.find({ predicate: ({ mutationId }) => mutationId === id });
  if (refused) mutations.remove(refused);
}
