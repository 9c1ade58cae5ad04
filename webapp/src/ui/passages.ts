// Reads the little Markdown that models write. No word is dropped: HTML, links and images stay text.

interface Item {
  number?: number;
  text: string;
}

export type Passage =
  | { kind: "paragraph"; text: string }
  | { kind: "heading"; text: string }
  | { kind: "code"; text: string }
  | { kind: "steps"; items: Item[] }
  | { kind: "points"; items: Item[] };

const FENCE = /^\s*```[\w+#-]*$/;
const HEADING = /^#{1,6} +(\S.*)$/;
const ITEM = /^(?:(\d{1,3})[.)]|[-*]) (.*)$/;

export function passages(text: string): Passage[] {
  const found: Passage[] = [];
  let open: Passage | undefined;
  const start = <Started extends Passage>(passage: Started) => {
    found.push(passage);
    return passage;
  };

  for (const line of text.split("\n").map((one) => one.trimEnd())) {
    const item = ITEM.exec(line);
    const heading = HEADING.exec(line)?.[1];
    const lastItem = open && "items" in open ? open.items.at(-1) : undefined;
    if (FENCE.test(line)) {
      open = open?.kind === "code" ? undefined : start({ kind: "code", text: "" });
    } else if (open?.kind === "code") {
      open.text += `${line}\n`;
    } else if (!line) {
      open = undefined;
    } else if (heading) {
      open = start({ kind: "heading", text: heading });
    } else if (item) {
      const kind = item[1] ? "steps" : "points";
      const list: Passage & { items: Item[] } =
        open && "items" in open && open.kind === kind ? open : start({ kind, items: [] });
      list.items.push({ number: item[1] ? Number(item[1]) : undefined, text: item[2] ?? "" });
      open = list;
    } else if (lastItem && /^\s/.test(line)) {
      lastItem.text += `\n${line.trim()}`;
    } else if (open?.kind === "paragraph") {
      open.text += `\n${line}`;
    } else {
      open = start({ kind: "paragraph", text: line });
    }
  }
  return found;
}

export type Piece = string | { tag: "code" | "strong" | "em"; pieces: Piece[] };

// Stars count only around whole words, so that globs, powers and `**kwargs` are left as they are.
const MARKED =
  /`([^`\n]+)`|(?<![^\s(“"'])(\*{1,3})(?=[\p{L}\p{N}`“"'($])((?:`[^`\n]+`|[^*`\n])+)(?<!\s)\2(?![\p{L}\p{N}*/])/gu;

/** The code, bold and italics within a passage. */
export function pieces(text: string): Piece[] {
  const found: Piece[] = [];
  let at = 0;
  for (const { 0: whole, 1: code, 2: stars, 3: starred = "", index } of text.matchAll(MARKED)) {
    const tag = stars === "*" ? "em" : "strong";
    const marked: Piece = code ? { tag: "code", pieces: [code] } : { tag, pieces: pieces(starred) };
    found.push(text.slice(at, index), marked);
    at = index + whole.length;
  }
  return [...found, text.slice(at)].filter(Boolean);
}
