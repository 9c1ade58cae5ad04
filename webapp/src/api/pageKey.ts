// The key that opens the sign-in cookie. Other ports of this host get the cookie, but not the key.

const STORED = "cypherfix-page-key";
const PARAMETER = "pageKey";
export const PAGE_KEY_HEADER = "X-Page-Key";

export function pageKey() {
  return localStorage.getItem(STORED) ?? "";
}

export function storePageKey(key: string | null) {
  if (key) localStorage.setItem(STORED, key);
}

/** A sign-in link leads here with the key after `#`. */
export function takePageKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get(PARAMETER);
  storePageKey(key);
  if (key) history.replaceState(null, "", location.pathname);
}

/** For a socket or a download, which can send no header. */
export function withPageKey(path: string) {
  return `${path}${path.includes("?") ? "&" : "?"}${PARAMETER}=${pageKey()}`;
}
