// The rows of a diff: plain at once, and coloured when the grammars have arrived.
// biome-ignore-all lint/suspicious/noArrayIndexKey: lines and their pieces never move

import { memo, startTransition, useEffect, useMemo, useState } from "react";
import styles from "./Diff.module.css";
import type { Line } from "./patch";
import { cut, type Piece } from "./pieces";
import { Visible } from "./Visible";

const TAGS = { added: "ins", removed: "del", same: "span", note: "span", raw: "span" } as const;

let fetched: typeof import("./syntax") | undefined;

function useSyntax(isNeeded: boolean) {
  const [syntax, setSyntax] = useState(fetched);
  useEffect(() => {
    if (!isNeeded) return;
    import("./syntax").then(
      (module) => {
        fetched = module;
        startTransition(() => setSyntax(module));
      },
      () => undefined, // the plain diff says all that the coloured one does
    );
  }, [isNeeded]);
  return syntax;
}

export const Lines = memo(({ lines, grammar }: { lines: Line[]; grammar?: string }) => {
  const syntax = useSyntax(Boolean(grammar));
  const rows = useMemo(() => {
    const bare = lines.map((line) => ({ ...line, text: line.text.replace(/\r$/, "") }));
    return cut(bare, syntax && grammar ? (code) => syntax.highlight(grammar, code) : undefined);
  }, [lines, grammar, syntax]);

  // Numbers and signs are drawn by CSS, which keeps them out of what is copied.
  return lines.map(({ kind, text, before, after }, index) => {
    const Tag = TAGS[kind];
    return (
      <div key={index} className={styles.line} data-kind={kind}>
        <span className={styles.numbers} data-before={before} data-after={after} />
        <Tag className={styles.code} data-return={text.endsWith("\r") || undefined}>
          {rows[index]?.length ? rows[index].map(shown) : <br />}
        </Tag>
      </div>
    );
  });
});

function shown({ text, scope, isChanged }: Piece, index: number) {
  if (!scope && !isChanged) return <Visible key={index} text={text} />;
  const Tag = isChanged ? "mark" : "span";
  return (
    <Tag key={index} data-scope={scope}>
      <Visible text={text} />
    </Tag>
  );
}
