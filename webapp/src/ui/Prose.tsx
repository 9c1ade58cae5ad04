// Text from a scanner or a model, laid out without ever being read as HTML.

import { createElement, Fragment, type ReactNode } from "react";
import styles from "./Prose.module.css";
import { type Passage, type Piece, passages, pieces } from "./passages";

export function Prose({ text }: { text: string }) {
  return createElement("div", { className: styles.prose }, ...passages(text).map(laidOut));
}

function laidOut(passage: Passage) {
  switch (passage.kind) {
    case "paragraph":
      return (
        <p>
          <Inline text={passage.text} />
        </p>
      );
    case "heading":
      return (
        <p>
          <strong>
            <Inline text={passage.text} />
          </strong>
        </p>
      );
    case "code":
      return <pre>{passage.text}</pre>;
    case "steps":
    case "points":
      return createElement(
        passage.kind === "steps" ? "ol" : "ul",
        null,
        ...passage.items.map(({ number, text }) =>
          createElement("li", { value: number }, <Inline text={text} />),
        ),
      );
  }
}

/** A line or a sentence of such text, within other text. */
export function Inline({ text }: { text: string }) {
  return createElement(Fragment, null, ...pieces(text).map(marked));
}

function marked(piece: Piece): ReactNode {
  if (typeof piece === "string") return piece;
  return createElement(piece.tag, null, ...piece.pieces.map(marked));
}
