// The grammars, which are large, and so are fetched after the first diff is on show.

import { common, createLowlight } from "lowlight";
import type { Piece } from "./pieces";

const lowlight = createLowlight(common);

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

export function highlight(grammar: string, code: string): Piece[] {
  return lowlight.highlight(grammar, code, { prefix: "" }).children.flatMap((one) => flat(one));
}

function flat(node: Node, outer?: string): Piece[] {
  if (node.type === "text") return [{ text: node.value, scope: outer }];
  if (node.type !== "element") return [];
  const [scope] = String(node.properties.className).split(",");
  return node.children.flatMap((child) => flat(child, scope));
}
