// The theme follows the system's until a person chooses one.

const KEY = "cypherfix-theme";
const root = document.documentElement;

export function applyStoredTheme() {
  root.dataset.theme = localStorage.getItem(KEY) ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem(KEY, chosen === system ? "" : chosen);
  applyStoredTheme();
}
