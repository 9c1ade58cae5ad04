// A project's settings, and the changes to them that are not saved yet.

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useAction } from "../api/action";
import { cache, hasStatus } from "../api/cache";
import { api, body, type Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { useUnsaved } from "../ui/Unsaved";

export type Change = Schema["ProjectChange"];
export type Saved = Partial<Schema["Project"]>;
export type SecretName = Exclude<keyof Change, keyof Saved>;
export type NameOf<Value> = {
  [Name in keyof Change & keyof Saved]: Schema["Project"][Name] extends Value ? Name : never;
}[keyof Change & keyof Saved];

export type Draft = ReturnType<typeof useDraft>;

/** The app may be in a project that nothing was stored in yet. Saving creates it. */
export function useSettings() {
  const projectId = useProjectId();
  return useQuery({
    queryKey: [projectId, "settings"],
    queryFn: async (): Promise<Saved> =>
      (await body(api.GET("/api/projects"))).find(({ id }) => id === projectId) ?? {
        cypherfixRequireApproval: true,
      },
  });
}

export async function store(projectId: string, change: Change) {
  const params = { path: { projectId } };
  const saved = await body(api.PUT("/api/projects/{projectId}", { params, body: change })).catch(
    (error) => {
      if (!hasStatus(error, 404)) throw error;
      return body(api.POST("/api/projects", { body: { ...change, id: projectId } }));
    },
  );
  cache.setQueryData([projectId, "settings"], saved);
}

export function useDraft(saved: Saved) {
  const projectId = useProjectId();
  const [changes, setChanges] = useState<Change>({});
  const [fault, setFault] = useState<string>();
  const isDirty = Object.keys(changes).length > 0 || fault !== undefined;
  const saving = useAction({
    mutationFn: (change: Change) => store(projectId, change),
    // What was typed while the request was under way is still to be saved.
    onSuccess: (_, sent) => setChanges((now) => differing(now, sent)),
  });

  useUnsaved(isDirty);

  return {
    saved,
    changes,
    values: { ...saved, ...changes },
    isDirty,
    isSaved: saving.isSuccess && !isDirty,
    /** `undefined` takes a change back. */
    set: (change: Change) => setChanges((now) => differing({ ...now, ...change }, saved)),
    /** Says why the form, as it stands, cannot be saved. */
    setFault,
    discard: () => {
      setChanges({});
      setFault(undefined);
    },
    save: async () => {
      if (fault) throw new Error(fault);
      if (isDirty) await saving.mutateAsync(changes);
    },
  };
}

/** The fields of `wanted` that `held` does not have already. */
export function differing<T extends object>(wanted: T, held: object): Partial<T> {
  const known = new Map(Object.entries(held));
  return Object.fromEntries(
    Object.entries(wanted).filter(
      ([name, value]) =>
        value !== undefined && JSON.stringify(value) !== JSON.stringify(known.get(name)),
    ),
  ) as Partial<T>;
}
