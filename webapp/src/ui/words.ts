// Numbers, times and names, as people read them.

const RELATIVE = new Intl.RelativeTimeFormat("en");
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function number(value: number) {
  return value.toLocaleString("en");
}

export function count(value: number, noun: string, plural = `${noun}s`) {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

export function dollars(value: number) {
  return DOLLARS.format(value);
}

export function duration(milliseconds: number) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600 && seconds % 60 === 0) return `${seconds / 60} min`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export function ago(time: number, now: number) {
  const seconds = (time - now) / 1000;
  const fitting = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return fitting ? RELATIVE.format(Math.trunc(seconds / fitting[1]), fitting[0]) : "just now";
}

export function capitalised(text: string) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A folder or a URL by its last part, and `owner/name` as it is. */
export function repositoryName(name: string) {
  return /^\/|:/.test(name)
    ? (name
        .replace(/(\.git)?\/?$/, "")
        .split("/")
        .at(-1) ?? name)
    : name;
}

/** What a person typed as a list. */
export function entries(text: string, separator: RegExp = /[\s,]+/) {
  return text
    .split(separator)
    .map((entry) => entry.trim())
    .filter(Boolean);
}
