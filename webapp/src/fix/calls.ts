// A model's tool call in words. Its arguments are whatever the model wrote, JSON or not.

const WORDS = new Map<string, [verb: string, subject: string, otherwise?: string]>([
  ["github_glob", ["Find files like", "pattern"]],
  ["github_grep", ["Search for", "pattern"]],
  ["github_read", ["Read", "file_path"]],
  ["github_list_dir", ["List", "path", "."]],
  ["github_edit", ["Edit", "file_path"]],
  ["github_write", ["Write", "file_path"]],
  ["github_bash", ["Run", "command"]],
  ["github_relock", ["Update the lockfile of", "file_path"]],
  ["github_harness", ["Try the harness", "name"]],
  ["github_symbols", ["Outline", "file_path"]],
  ["github_find_definition", ["Find the definition of", "symbol"]],
  ["github_find_references", ["Find uses of", "symbol"]],
  ["github_repo_map", ["Map the repository", ""]],
]);

export function inWords(tool: string, written: string) {
  const words = WORDS.get(tool);
  if (!words) return { verb: "Call", subject: tool };
  const [verb, name, otherwise = ""] = words;
  const subject = new Map(argumentsOf(written)).get(name) ?? otherwise;
  return { verb, subject: subject.replace(/\s+/g, " ") };
}

/** Each by name, as text. What does not parse, being malformed or cut short, is one argument. */
export function argumentsOf(written: string): [name: string, value: string][] {
  const parsed = parse(written);
  if (typeof parsed !== "object" || !parsed || Array.isArray(parsed)) {
    return written ? [["as written", written]] : [];
  }
  return Object.entries(parsed).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
}

function parse(written: string): unknown {
  try {
    return JSON.parse(written);
  } catch {
    return null;
  }
}
