// The yaml package's own printer would lay the whole file out anew, so an edit replaces only the ranges that the parser gives.
import { isCollection, isPair, isScalar, type ParsedNode, type YAMLMap, type YAMLSeq } from "yaml";
import type { Entry, Value } from "./read";
import type { Writer } from "./write";

export type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;
type Item = Entry | ParsedNode;

export interface Splice {
  from: number;
  to: number;
  text: string;
}

const lineStart = (text: string, at: number) => (at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1);
const lineEnd = (text: string, at: number) => (text.includes("\n", at) ? text.indexOf("\n", at) : text.length);
const beginsLine = (text: string, at: number) => text.slice(lineStart(text, at), at).trim() === "";
const isBlockScalar = (node: unknown) => isScalar(node) && node.type?.startsWith("BLOCK") === true;

/** Where an item's last character is, short of the comments and empty lines that follow. */
export function endOf(text: string, item: Item): number {
  if (isPair(item)) {
    return endOf(text, item.value ?? item.key);
  } else if (isCollection(item) && !item.flow) {
    return endOf(text, item.items.at(-1) as Item);
  }
  return text.slice(0, item.range[1]).trimEnd().length;
}

/** Splices on the items of one mapping or list. */
export function splicer(text: string, write: Writer, parent: Collection) {
  const items: Item[] = parent.items;
  const end = (i: number) => endOf(text, items[i] as Item);
  const dashes = parent.srcToken?.type === "block-seq" ? parent.srcToken.items.flatMap((item) => item.start) : [];
  const dashAt = dashes.filter((token) => token.type === "seq-item-ind").map((token) => token.offset);
  const start = (i: number) => {
    const item = items[i] as Item;
    return dashAt[i] ?? (isPair(item) ? item.key : item).range[0];
  };
  const column = (i: number) => start(i) - lineStart(text, start(i));

  function replace(i: number, value: Value): Splice[] {
    const item = items[i] as Item;
    const old = isPair(item) ? item.value : item;
    const colon = isPair(item) ? item.srcToken?.sep?.find((token) => token.type === "map-value-ind")?.offset : dashAt[i];
    if (old === null) {
      return [{ from: end(i), to: end(i), text: `: ${write.inline(value)}` }];
    }
    const from = Math.min(old.range[0], end(i));
    const gap = from === end(i) ? " " : "";
    if (parent.flow || colon === undefined) {
      return [{ from, to: end(i), text: gap + write.inline(value, old) }];
    }
    const oldLines = text.slice(colon + 1, lineEnd(text, end(i))).split("\n");
    const indent = isBlockScalar(old) ? (oldLines.slice(1).find((line) => line.trim())?.search(/\S/) ?? 0) - column(i) : 0;
    const written = write.block(isPair(item) ? "k" : undefined, value, column(i), old, indent > 0 ? indent : undefined);
    const [head = "", ...body] = written.slice(isPair(item) ? 2 : 1).split("\n");
    const wasInline = !isBlockScalar(old) && !(isCollection(old) && !old.flow);
    if (wasInline && body.length === 0) {
      return [{ from, to: end(i), text: gap + head.trimStart() }];
    }
    const comment = wasInline ? text.slice(end(i), lineEnd(text, end(i))) : (/\s+#.*/.exec(oldLines[0] ?? "")?.[0] ?? "");
    const anchor = old.anchor ? ` &${old.anchor}` : "";
    return [{ from: colon + 1, to: lineEnd(text, end(i)), text: [anchor + head + comment, ...body].join("\n") }];
  }

  function append(key: string | undefined, value: Value): Splice[] {
    const last = items.length - 1;
    const insert = (at: number, added: string) => ({ from: at, to: at, text: added });
    if (!parent.flow) {
      const spaced = last > 0 && value instanceof Map && text.slice(end(last - 1), start(last)).includes("\n\n");
      const lead = (spaced ? "\n\n" : "\n") + " ".repeat(column(last));
      return [insert(lineEnd(text, end(last)), lead + write.block(key, value, column(last)))];
    }
    const added = (key === undefined ? "" : `${write.inline(key)}: `) + write.inline(value);
    if (last < 0) {
      return [insert(parent.range[0] + 1, added)];
    }
    const stop = lineEnd(text, end(last));
    if (!beginsLine(text, start(last)) || stop >= parent.range[1]) {
      return [insert(end(last), `, ${added}`)];
    }
    const line = "\n" + text.slice(lineStart(text, start(last)), start(last)) + added;
    const rest = text.slice(end(last), stop);
    return [{ from: end(last), to: stop, text: rest.trimStart().startsWith(",") ? `${rest}${line},` : `,${rest}${line}` }];
  }

  /** Takes an item out, and with it its lines if nothing else is on them. */
  function remove(i: number): Splice[] {
    const cut = (from: number, to: number) => ({ from, to, text: "" });
    const lines = cut(lineStart(text, start(i)), lineEnd(text, end(i)) + 1);
    if (!parent.flow) {
      const between = text.slice(0, lines.from).endsWith("\n\n") && (i === items.length - 1 || text[lines.to] === "\n");
      return [beginsLine(text, start(i)) ? cut(lines.from - Number(between), lines.to) : cut(start(i), start(i + 1))];
    }
    const after = /^[ \t]*(,[ \t]*)?/.exec(text.slice(end(i)))?.[0] ?? "";
    const alone = beginsLine(text, start(i)) && /^(#|\n)/.test(text.slice(end(i) + after.length));
    const comma = i > 0 && i === items.length - 1 && !after.includes(",") ? text.indexOf(",", end(i - 1)) : -1;
    if (alone) {
      return comma < 0 ? [lines] : [cut(comma, comma + 1), lines];
    }
    return [comma >= 0 && text.slice(comma + 1, start(i)).trim() === "" ? cut(comma, end(i)) : cut(start(i), end(i) + after.length)];
  }

  return { replace, append, remove };
}

export function apply(text: string, splices: Splice[]): string {
  return splices.toSorted((a, b) => b.from - a.from).reduce((all, { from, to, text }) => all.slice(0, from) + text + all.slice(to), text);
}
