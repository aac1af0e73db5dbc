import { Document, isScalar, visit, type ParsedNode, type Scalar } from "yaml";
import { fromJSON, toJSON, type Value } from "./read";

/** Text whose edges or characters only double quotes keep in every parser. */
const fragile = /^\s|[^\S\n]$|[^\S\n]\n|\n\n$|[^\P{C}\n]|[\u2028\u2029]/u;

function stringify(whole: Value, inline: boolean, indent: number, old?: ParsedNode | null) {
  const document = new Document(whole, { aliasDuplicateObjects: false });
  // The quotes of an empty text were no choice.
  const style: Scalar.Type | undefined = isScalar(old) && typeof old.value === "string" && old.value !== "" ? old.type : undefined;
  visit(document, {
    Scalar(place, node) {
      if (typeof node.value !== "string") {
        return;
      } else if (fragile.test(node.value) || (inline && node.value.includes("\n"))) {
        node.type = "QUOTE_DOUBLE";
      } else if (node.value.includes("\n")) {
        node.type = style === "BLOCK_FOLDED" ? style : "BLOCK_LITERAL";
      } else if (/^[?:<=-]|^\.\.\.|<<|:$/.test(node.value) && (style ?? "PLAIN") === "PLAIN") {
        // The planner's parser is stricter about these than YAML is.
        node.type = "QUOTE_DOUBLE";
      } else if (place !== "key" && style !== "PLAIN") {
        node.type = style;
      }
    },
    Seq(_, node, above) {
      const short = node.items.every((item) => isScalar(item) && /^[^\s,]*$/.test(String(item.value)));
      node.flow = above.length > 1 && short && JSON.stringify(node).length < 80;
    },
  });
  const lineWidth = style === "BLOCK_FOLDED" ? 100 : 0;
  const collectionStyle = inline ? "flow" : "any";
  return document.toString({ indent, lineWidth, collectionStyle, flowCollectionPadding: false, doubleQuotedAsJSON: true }).slice(0, -1);
}

/** Spells values as a text does: in JSON if it is JSON, with its indentation, and in the quotes of what they replace. */
export function writerFor(text: string) {
  const json = text.trimStart().startsWith("{") && fromJSON(text) !== undefined;
  const step = /^( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2;
  const shift = (lines: string, column: number) => lines.replace(/\n(?=[^\n])/g, "\n" + " ".repeat(column));
  return {
    json,
    /** On one line, fit to stand inside brackets. */
    inline: (value: Value, old?: ParsedNode | null) => (json ? toJSON(value) : stringify([value], true, step, old).slice(1, -1)),
    /** A mapping's entry or, with no key, a list's, which begins at that column. */
    block: (key: string | undefined, value: Value, column: number, old?: ParsedNode | null, indent = step) =>
      shift(stringify(key === undefined ? [value] : new Map([[key, value]]), false, key === undefined ? 2 : indent, old), column),
  };
}

export type Writer = ReturnType<typeof writerFor>;
