import { expect, test } from "vitest";
import { readBlock } from "./block";
import { folds } from "./files";
import { type FileDiff, readPatch } from "./patch";

const patch = (...lines: string[]) => `${lines.join("\n")}\n`;
const edit = (path: string) => [`diff --git a/${path} b/${path}`, `--- a/${path}`, `+++ b/${path}`];
const added = (path: string, length: number) =>
  patch(...edit(path), `@@ -0,0 +1,${length} @@`, ...Array(length).fill("+x"));
const rows = (file?: FileDiff) =>
  file?.lines.map(({ kind, before, after, text }) => [kind, before, after, text]);

test("lines get both numbers, also those that look like a header", () => {
  const hunk = ["@@ -7,2 +9,2 @@ def f():", " same\r", "--- a/x", "+++ b/y", "\\ No newline"];
  const [file] = readPatch(patch(...edit("q.sql"), ...hunk));
  expect(file?.path).toBe("q.sql");
  expect(rows(file)).toEqual([
    ["note", undefined, undefined, hunk[0]],
    ["same", 7, 9, "same\r"],
    ["removed", 8, undefined, "-- a/x"],
    ["added", undefined, 10, "++ b/y"],
    ["note", undefined, undefined, "\\ No newline"],
  ]);
});

test("what happened to each file is named", () => {
  const files = readPatch(
    patch(
      ...["diff --git a/a b/c b/a b/c", "old mode 100644", "new mode 100755"],
      ...["diff --git a/x b/y", "similarity index 100%", "rename from x", "rename to y"],
      ...['diff --git "a/\\303\\251\\t" "b/\\303\\251\\t"', "deleted file mode 100644"],
      ...["diff --git a/l b/l", "new file mode 120000", "--- /dev/null", "+++ b/l"],
      ...["diff --git a/p b/p", "index 1..2 100644", "GIT binary patch", "literal 1", "Ic"],
    ),
  );
  expect(files.map(({ from, path, facts }) => [from, path, ...facts])).toEqual([
    [undefined, "a b/c", "Mode 100644 → 100755", "Executable"],
    ["x", "y", "Renamed"],
    [undefined, "é\t", "Deleted file"],
    [undefined, "l", "New file", "Symbolic link"],
    [undefined, "p", "Binary"],
  ]);
});

test.each([
  ["words", ["no diff", "", "at all"]],
  ["a hunk that is too long", [...edit("a"), "@@ -1 +1 @@", "-a", "+b", "+smuggled"]],
  ["a hunk that is cut short", [...edit("a"), "@@ -1,5 +1,5 @@", "-a"]],
  ["a stray line", [...edit("a"), "@@ -1 +1 @@", "-a", "stray", "+b"]],
  ["a second name", [...edit("a"), "+++ b/other", "@@ -1 +1 @@", "-a", "+b"]],
])("%s is kept as it is, and the next file is still read", (_, lines) => {
  const [first, second] = readPatch(patch(...lines) + added("b", 1));
  expect(first?.lines.map(({ text }) => text)).toEqual(lines);
  expect([first?.form, second?.form]).toEqual(["unreadable", "text"]);
});

test("lockfiles, large files and the end of a long change start folded", () => {
  const sizes = { "uv.lock": 2, a: 20_000, b: 550, c: 550, d: 550, e: 3 };
  const whole = Object.entries(sizes).map(([path, length]) => added(path, length));
  const folded = folds(readPatch(whole.join(""))).map(Boolean);
  expect(folded).toEqual([true, true, false, false, true, false]);
});

test("an edit shows the lines that it keeps as kept", () => {
  const file = readBlock({
    ...{ block_id: "b", file_path: "a.py", language: "python", start_line: 5, end_line: 6 },
    ...{ context_before: "top\n", context_after: "end\n" },
    ...{ old_code: "kept\nold\n", new_code: "new\nkept\n" },
  });
  expect(rows(file)).toEqual([
    ["same", 4, 4, "top"],
    ["added", undefined, 5, "new"],
    ["same", 5, 6, "kept"],
    ["removed", 6, undefined, "old"],
    ["same", 7, 7, "end"],
  ]);
});
