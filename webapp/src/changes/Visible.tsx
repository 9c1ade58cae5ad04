// Text with nothing hidden in it: a character that has no shape, or moves others, is named.

import styles from "./Visible.module.css";

const HIDDEN = /((?![\t\n ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** The carriage return of a Windows line ending hides nothing. */
export function hasHidden(line: string) {
  return HIDDEN.test(line.replace(/\r$/, ""));
}

export function Visible({ text }: { text: string }) {
  return text.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const code = part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return (
      <span key={index} className={styles.hidden} title="A hidden character">
        U+{code}
      </span>
    );
  });
}
