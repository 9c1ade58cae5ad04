// What has been read from the server. A key starts with its project's id.

import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { ApiError, UNREACHABLE } from "./client";

export const ME = ["/me"];

export const cache: QueryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: (_, error) => hasStatus(error, UNREACHABLE), retryDelay: 0 },
    // An action is never kept back, to happen by surprise when the server returns.
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      const isSignedOut = hasStatus(error, 401) && query.queryKey[0] !== ME[0];
      if (isSignedOut) void cache.invalidateQueries({ queryKey: ME });
    },
  }),
  // Almost every action changes what several views show.
  mutationCache: new MutationCache({ onSettled: () => void cache.invalidateQueries() }),
});

export function hasStatus(error: unknown, status: number) {
  return error instanceof ApiError && error.status === status;
}
