// Numbers, times and names, as people read them.

const RELATIVE = new Intl.RelativeTimeFormat("en");
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;
// biome-ignore format: the Latin letters that are not another with an accent
const SPELLINGS: Record<string, string> = {
  ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i",
};

export function number(value: number) {
  return value.toLocaleString("en");
}

export function sum(counts: Record<string, number>) {
  return Object.values(counts).reduce((all, one) => all + one, 0);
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

/** Days are chosen in UTC, and in another zone the start of one may lie in the day before. */
export function inUtc(time: string) {
  const date = new Date(time);
  const day = date.toLocaleDateString("en", { dateStyle: "long", timeZone: "UTC" });
  return `${day}, ${date.toISOString().slice(11, 16)} UTC`;
}

/** A name in the letters of an id. A word that has no spelling in them is left out whole. */
export function slug(name: string) {
  const plain = name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}'’]/gu, "")
    .replace(/\P{ASCII}/gu, (letter) => SPELLINGS[letter] ?? letter);
  const words = plain.match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.filter((word) => /^\w+$/.test(word)).join("-");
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
