// A unified diff as files and numbered lines. What cannot be read is kept as it is.

export interface Line {
  kind: "added" | "removed" | "same" | "note" | "raw";
  text: string;
  before?: number;
  after?: number;
}

export interface FileDiff {
  path: string;
  /** Where a renamed or copied file came from. */
  from?: string;
  /** What happened to the file itself: "New file", "Mode 100644 → 100755". */
  facts: string[];
  form: "text" | "binary" | "unreadable";
  lines: Line[];
}

const START = "diff --git ";
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const BINARY = /^(GIT binary patch|Binary files .* differ)$/;
const HEADER =
  /^(diff --git|index|(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|---|\+\+\+) (.*)$/s;
const MODES = new Map([
  ["100755", "Executable"],
  ["120000", "Symbolic link"],
  ["160000", "Submodule"],
]);
const ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

export function readPatch(patch: string): FileDiff[] {
  const files: string[][] = [];
  for (const line of patch ? patch.replace(/\n$/, "").split("\n") : []) {
    if (line.startsWith(START) || !files.length) files.push([]);
    files.at(-1)?.push(line);
  }
  return files.map(readFile);
}

function readFile(texts: string[]): FileDiff {
  const header = new Map<string, string>();
  for (const text of texts) {
    const [, name, value = ""] = HEADER.exec(text) ?? [];
    if (!name || header.has(name)) break;
    header.set(name, value);
  }
  const rest = texts.slice(header.size);
  const file = describe(header);
  if (BINARY.test(rest[0] ?? "")) {
    return { ...file, facts: [...file.facts, "Binary"], form: "binary", lines: raw(rest) };
  }
  const lines = file.path ? readHunks(rest) : null;
  if (lines) return { ...file, form: "text", lines };
  return { ...file, form: "unreadable", lines: raw(texts) };
}

function raw(texts: string[]): Line[] {
  return texts.map((text) => ({ kind: "raw", text }));
}

/** Null unless every line is where its hunk's counts say. */
function readHunks(texts: string[]): Line[] | null {
  const lines: Line[] = [];
  let [before, after, beforeEnd, afterEnd] = [0, 0, 0, 0];
  for (const whole of texts) {
    const [sign, text] = [whole[0], whole.slice(1)];
    const hunk = before === beforeEnd && after === afterEnd && HUNK.exec(whole);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[3])];
      [beforeEnd, afterEnd] = [before + Number(hunk[2] ?? 1), after + Number(hunk[4] ?? 1)];
    }
    if (hunk || sign === "\\") lines.push({ kind: "note", text: whole });
    else if (sign === "+") lines.push({ kind: "added", text, after: after++ });
    else if (sign === "-") lines.push({ kind: "removed", text, before: before++ });
    else if (sign === " ") lines.push({ kind: "same", text, before: before++, after: after++ });
    else return null;
  }
  return before === beforeEnd && after === afterEnd ? lines : null;
}

function describe(header: Map<string, string>): Pick<FileDiff, "path" | "from" | "facts"> {
  const named = (key: string) => unquoted(header.get(key) ?? "");
  const side = (key: string) => named(key).replace(/^[ab]\/|^\/dev\/null$/, "");
  // Without a rename the two names are the same, which is the only way to tell where one ends.
  const both = header.get("diff --git") ?? "";
  const second = unquoted(both.slice(Math.ceil(both.length / 2))).slice(2);
  const path = named("rename to") || named("copy to") || side("+++") || side("---") || second;
  const from = named("rename from") || named("copy from") || side("---");
  const mode = ["new file mode", "deleted file mode", "new mode", "index"]
    .map((key) => header.get(key)?.split(" ").at(-1))
    .find(Boolean);
  const facts = [
    (header.has("new file mode") || named("---") === "/dev/null") && "New file",
    (header.has("deleted file mode") || named("+++") === "/dev/null") && "Deleted file",
    header.has("rename to") && "Renamed",
    header.has("copy to") && "Copied",
    header.has("new mode") && `Mode ${header.get("old mode")} → ${header.get("new mode")}`,
    MODES.get(mode ?? ""),
  ].filter((fact) => typeof fact === "string");
  return { path, from: from && from !== path ? from : undefined, facts };
}

/** Git quotes an unusual name as C does, byte by byte, and ends one that has spaces with a tab. */
function unquoted(name: string) {
  const quoted = /^"(.*)"\t?$/s.exec(name)?.[1];
  if (quoted === undefined) return name.replace(/\t$/, "");
  return quoted.replace(/(?:\\[0-7]{3})+|\\(.)/g, (octals, letter?: string) => {
    if (letter) return String.fromCharCode(ESCAPES[letter] ?? letter.charCodeAt(0));
    const bytes = Uint8Array.from(octals.split("\\").slice(1), (one) => Number.parseInt(one, 8));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  });
}
