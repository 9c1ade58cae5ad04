// What a file's name and size say: its language, and whether it starts folded.

import type { FileDiff } from "./patch";

const MOST_LINES_OF_A_FILE = 600;
const MOST_LINES = 1500;
const CHARACTERS_OF_A_LINE = 100;
const LOCKFILE = /(\.lock|\.lockfile|[-.]lock\.(json|ya?ml)|shrinkwrap\.json|(^|\/)go\.sum)$/;

/** A name, its grammar in lowlight, and how its files' names end. */
const LANGUAGES = [
  ["Python", "python", "py pyi"],
  ["JavaScript", "javascript", "js jsx mjs cjs"],
  ["TypeScript", "typescript", "ts tsx mts cts"],
  ["Go", "go", "go"],
  ["Rust", "rust", "rs"],
  ["Java", "java", "java"],
  ["Kotlin", "kotlin", "kt kts"],
  ["Scala", "", "scala"],
  ["Swift", "swift", "swift"],
  ["C", "c", "c h"],
  ["C++", "cpp", "cc cpp cxx hpp"],
  ["C#", "csharp", "cs"],
  ["PHP", "php", "php"],
  ["Ruby", "ruby", "rb gemfile"],
  ["Shell", "bash", "sh bash"],
  ["SQL", "sql", "sql"],
  ["HTML", "xml", "html htm"],
  ["XML", "xml", "xml csproj"],
  ["CSS", "css", "css"],
  ["JSON", "json", "json"],
  ["YAML", "yaml", "yaml yml"],
  ["TOML", "ini", "toml"],
  ["INI", "ini", "ini cfg"],
  ["Markdown", "markdown", "md"],
  ["Makefile", "makefile", "makefile mk"],
  ["Dockerfile", "", "dockerfile"],
] as const;

export function languageOf(path: string) {
  const ending = path.toLowerCase().split(/[./]/).at(-1) ?? "";
  const found = LANGUAGES.find(([, , endings]) => endings.split(" ").includes(ending));
  return found && { name: found[0], grammar: found[1] };
}

/** For each file, why it starts folded, or null. */
export function folds(files: FileDiff[]): (string | null)[] {
  let room = MOST_LINES;
  return files.map(({ path, form, lines }) => {
    const size = lines.reduce((sum, { text }) => sum + height(text), 0);
    if (!size) return null;
    if (form === "binary") return "Binary content is folded.";
    if (LOCKFILE.test(path)) return "This lockfile is folded.";
    if (size > MOST_LINES_OF_A_FILE) return "This large diff is folded.";
    if (size > room) return "Folded, as the change is long.";
    room -= size;
    return null;
  });
}

function height(text: string) {
  return 1 + Math.floor(text.length / CHARACTERS_OF_A_LINE);
}
