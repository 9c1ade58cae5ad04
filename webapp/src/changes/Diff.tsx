// A patch, or one edit of a fix session, file by file.
// biome-ignore-all lint/suspicious/noArrayIndexKey: a patch may name one path twice

import { ChevronDown, ChevronRight } from "lucide-react";
import { type CSSProperties, type ReactNode, useMemo, useState } from "react";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { count, number } from "../ui/words";
import { type Block, readBlock } from "./block";
import styles from "./Diff.module.css";
import { folds, languageOf } from "./files";
import { Lines } from "./Lines";
import { type FileDiff, readPatch } from "./patch";
import { hasHidden, Visible } from "./Visible";

const PAGE = 1000;

export function Diff({ patch }: { patch: string }) {
  const files = useMemo(() => readPatch(patch), [patch]);
  const reasons = useMemo(() => folds(files), [files]);
  if (!files.length) return <p className="muted">No file is changed.</p>;
  return (
    <div key={patch} className={styles.files}>
      {files.map((file, index) => (
        <File key={index} file={file} fold={reasons[index]} />
      ))}
    </div>
  );
}

/** `actions` go below the lines, where the reader ends up. */
export function BlockDiff({ block, actions }: { block: Block; actions?: ReactNode }) {
  const file = useMemo(() => readBlock(block), [block]);
  return <File key={block.block_id} file={file} fold={folds([file])[0]} actions={actions} />;
}

interface FileProps {
  file: FileDiff;
  fold?: string | null;
  actions?: ReactNode;
}

function File({ file, fold, actions }: FileProps) {
  const { path, from, facts, form, lines } = file;
  const [pagesShown, setPagesShown] = useState(fold ? 0 : 1);
  const { pages, added, removed, digits, hasHiddenText } = useMemo(() => measured(file), [file]);
  const language = form === "text" ? languageOf(path) : undefined;
  const left = lines.length - pagesShown * PAGE;

  return (
    <div className={styles.file}>
      <div className={styles.header}>
        <button
          type="button"
          disabled={!lines.length}
          aria-expanded={pagesShown > 0}
          onClick={() => setPagesShown(pagesShown ? 0 : 1)}
        >
          {pagesShown ? <ChevronDown /> : <ChevronRight />}
          <code>
            <Visible text={from ? `${from} → ${path}` : path || "Patch"} />
          </code>
        </button>
        {hasHiddenText && <Badge tone="warn" label="Hidden characters" />}
        {facts.map((fact) => (
          <Badge key={fact} tone="accent" label={fact} />
        ))}
        {language && <Badge label={language.name} />}
        {added + removed > 0 && (
          <span
            className={styles.counts}
            role="img"
            aria-label={`${added} added, ${removed} removed`}
          >
            <span>+{number(added)}</span> <span>−{number(removed)}</span>
          </span>
        )}
      </div>
      {form === "unreadable" && (
        <p className={styles.remark}>This could not be read as a diff, so it is shown as it is.</p>
      )}
      {pagesShown > 0 && lines.length > 0 && (
        <div className={styles.lines} style={{ "--digits": digits } as CSSProperties}>
          {pages.slice(0, pagesShown).map((page, index) => (
            <Lines key={index} lines={page} grammar={language?.grammar} />
          ))}
        </div>
      )}
      {left > 0 && (fold || pagesShown > 0) && (
        <p className={styles.remark}>
          {pagesShown ? `${count(left, "more line")} below.` : fold}
          <Button onClick={() => setPagesShown(pagesShown + 1)}>
            {left > PAGE
              ? `Show ${number(PAGE)} of ${count(left, "line")}`
              : `Show ${count(left, "line")}`}
          </Button>
        </p>
      )}
      {actions && <div className={styles.actions}>{actions}</div>}
    </div>
  );
}

function measured({ path, lines }: FileDiff) {
  const last = lines.reduce((most, { before = 0, after = 0 }) => Math.max(most, before, after), 0);
  return {
    pages: Array.from({ length: Math.ceil(lines.length / PAGE) }, (_, index) =>
      lines.slice(index * PAGE, (index + 1) * PAGE),
    ),
    added: lines.filter(({ kind }) => kind === "added").length,
    removed: lines.filter(({ kind }) => kind === "removed").length,
    digits: Math.max(2, String(last).length),
    hasHiddenText: hasHidden(path) || lines.some(({ text }) => hasHidden(text)),
  };
}
