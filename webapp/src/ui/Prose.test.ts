import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Inline, Prose } from "./Prose";

const inline = (text: string) => renderToStaticMarkup(createElement(Inline, { text }));

test.each([
  ["**Cause:** it is *not* escaped", "<strong>Cause:</strong> it is <em>not</em> escaped"],
  ["(**use `f(**a)` here**).", "(<strong>use <code>f(**a)</code> here</strong>)."],
  ["`a **b** c`", "<code>a **b** c</code>"],
])("bold, italics and code are shown as such: %s", (text, html) => {
  expect(inline(text)).toBe(html);
});

test.each([
  "f(*args, **kwargs) and g(**more)",
  "**/tests/** and *.py or src/*",
  "2**8 + 3**2 and a * b * c",
  "SELECT * FROM t WHERE key = ab****cd",
  "__init__ and **unclosed",
  "[here](javascript:alert(1)) ![it](https://example.com/a.png)",
])("other stars, links and images stay text: %s", (text) => {
  expect(inline(text)).toBe(text);
});

test("headings and lists are laid out, and HTML stays text", () => {
  const text = "## Plan\nDo **a <img src=x>**\n- **one**";

  expect(renderToStaticMarkup(createElement(Prose, { text }))).toContain(
    "<p><strong>Plan</strong></p><p>Do <strong>a &lt;img src=x&gt;</strong></p><ul><li><strong>one</strong></li></ul>",
  );
});
