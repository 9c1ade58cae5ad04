// The REST API, typed by its OpenAPI description.

import createClient from "openapi-fetch";
import { forBrowser } from "../ui/advice";
import { reportUnreachable } from "./connection";
import { PAGE_KEY_HEADER, pageKey, storePageKey } from "./pageKey";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type EventOf<Type extends Schema["Event"]["type"]> = Extract<
  Schema["Event"],
  { type: Type }
>;
export type Phase = EventOf<"phase_entered">["phase"];

export const UNREACHABLE = 0;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const api = createClient<paths>();
api.use({
  onRequest: ({ request }) => request.headers.set(PAGE_KEY_HEADER, pageKey()),
  onResponse: ({ response }) => storePageKey(response.headers.get(PAGE_KEY_HEADER)),
});

type Answer<T> = Promise<{ data?: T; error?: unknown; response: Response }>;

/** A call's body. Anything but success is thrown as an `ApiError`. */
export async function body<T>(call: Answer<T>): Promise<T> {
  return (await succeeded(call)).data as T;
}

/** A page of a list, and how long the whole list is. */
export async function page<T>(call: Answer<T[]>): Promise<{ rows: T[]; total: number }> {
  const { data = [], response } = await succeeded(call);
  return { rows: data, total: Number(response.headers.get("X-Total-Count") ?? data.length) };
}

async function succeeded<T>(call: Answer<T>) {
  const answer = await call.catch((error: Error) => {
    throw error.name === "AbortError" ? error : unreachable();
  });
  const { ok, status } = answer.response;
  if (ok) return answer;
  const line = (answer.error as Partial<Schema["Error"]> | undefined)?.error;
  // Every refusal of ours has a line, so one without comes from a proxy.
  if (!line && status >= 500) throw unreachable();
  throw new ApiError(forBrowser(line ?? `The server answered with status ${status}.`), status);
}

function unreachable() {
  reportUnreachable();
  return new ApiError("The server cannot be reached.", UNREACHABLE);
}
