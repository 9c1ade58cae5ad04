// A request that a person asks for with a button, a form or a key.

// biome-ignore lint/style/noRestrictedImports: this is its one wrapper
import { hashKey, type UseMutationOptions, useMutation } from "@tanstack/react-query";
import { useId } from "react";
import { cache } from "./cache";
import { api, body } from "./client";
import { useProjectId } from "./project";

/**
 * `useMutation`, but asking again for what is under way does nothing. A busy button is not enough:
 * `isPending` reaches the page a moment late, and a second press may come before it.
 */
export function useAction<Data, Variables = void>(
  options: UseMutationOptions<Data, Error, Variables>,
) {
  const mutationKey = [...(options.mutationKey ?? []), useId()];
  const mutation = useMutation({ ...options, mutationKey });
  const mutate: typeof mutation.mutate = (...asked) => {
    const repeats = cache.isMutating({
      mutationKey,
      predicate: ({ state }) => hashKey([state.variables]) === hashKey([asked[0]]),
    });
    if (!repeats) mutation.mutate(...asked);
  };
  return { ...mutation, mutate };
}

export function useCampaignAction(
  id: string,
  verb: "pause" | "stop" | "resume",
  onSuccess?: () => void,
) {
  const params = { path: { projectId: useProjectId(), id } };
  const path = `/api/projects/{projectId}/campaigns/{id}/${verb}` as const;
  return useAction({ mutationFn: () => body(api.POST(path, { params })), onSuccess });
}
