import { isAlias, isMap, isScalar, isSeq, parseDocument, visit, type Document, type ParsedNode, type YAMLMap } from "yaml";
import { hideHashes, showHashes } from "./hashes";

export type Value = string | number | boolean | null | Value[] | Mapping;
export type Mapping = Map<string, Value>;
export type Entry = YAMLMap.Parsed["items"][number];

export interface Source {
  /** With its hashes hidden, at the same offsets. */
  text: string;
  root: ParsedNode | null;
  /** The plan, unless the text is no valid mapping. */
  plan?: Mapping;
  valueOf: (node: ParsedNode | null) => Value;
}

export function keyOf({ key }: Entry): string {
  return isScalar(key) ? key.source : "";
}

export function mapping(value: Value | undefined): Mapping {
  return value instanceof Map ? value : new Map<string, Value>();
}

export function textOf(value: Value | undefined): string {
  return value === undefined || typeof value === "object" ? "" : String(value);
}

/** Equal as the planner sees it, to which a scalar is its spelling and the order of keys is nothing. */
export function same(a: Value | undefined, b: Value | undefined): boolean {
  if (a instanceof Map && b instanceof Map) {
    return a.size === b.size && [...a].every(([key, value]) => b.has(key) && same(value, b.get(key)));
  } else if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((value, i) => same(value, b[i]));
  }
  return (a ?? null) === (b ?? null) || (typeof (a ?? null) !== "object" && typeof (b ?? null) !== "object" && textOf(a) === textOf(b));
}

export function toJSON(value: Value, indent?: number): string {
  return JSON.stringify(value, (_, each: Value) => (each instanceof Map ? Object.fromEntries(each) : each), indent);
}

export function fromJSON(text: string): Value | undefined {
  const isObject = (each: unknown): each is object => typeof each === "object" && each !== null && !Array.isArray(each);
  try {
    return JSON.parse(text, (_, each: unknown) => (isObject(each) ? new Map(Object.entries(each)) : each)) as Value;
  } catch {
    return undefined;
  }
}

/** Gives each node its value, in the order of the text, so that an alias finds the anchor before it. */
function evaluate(document: Document.Parsed) {
  const values = new Map<ParsedNode | null, Value>();
  const anchors = new Map<string, Value>();
  const convert = (node: ParsedNode | null): Value => {
    let value: Value = null;
    if (isAlias(node)) {
      value = anchors.get(node.source) ?? null;
    } else if (isSeq<ParsedNode>(node)) {
      value = node.items.map(convert);
    } else if (isMap(node)) {
      const all = node.items.map((entry) => [keyOf(entry), convert(entry.value)] as const);
      const own = new Map(all.filter(([key]) => key !== "<<"));
      const merged = all.flatMap(([key, from]) => (key === "<<" ? from : [])).flatMap((from) => [...mapping(from)]);
      merged.forEach(([key, inherited]) => own.has(key) || own.set(key, inherited));
      value = own;
    } else if (isScalar(node) && node.value !== null) {
      const typed = node.value as string | number | boolean;
      value = typeof typed !== "string" && String(typed) === node.source ? typed : showHashes(node.source);
    }
    if (node?.anchor) {
      anchors.set(node.anchor, value);
    }
    values.set(node, value);
    return value;
  };
  convert(document.contents);
  return values;
}

/** Whether each alias has its anchor, and all of them together are no bomb. */
function aliasesHold(document: Document.Parsed) {
  const sizes = new Map<unknown, number>();
  const anchors = new Map<string, unknown>();
  let total = 0;
  visit(document, {
    Node(_, node, above) {
      const size = isAlias(node) ? (above.includes(anchors.get(node.source) as ParsedNode) ? NaN : sizes.get(anchors.get(node.source))) : 1;
      [...above, node].forEach((holder) => sizes.set(holder, (sizes.get(holder) ?? 0) + (size ?? NaN)));
      total += size ?? NaN;
      if (node.anchor) {
        anchors.set(node.anchor, node);
      }
    },
  });
  return total < 1e6;
}

function parse(given: string): Source {
  const text = hideHashes(given);
  const document = parseDocument(text, { keepSourceTokens: true, prettyErrors: false, schema: "core", merge: false });
  const valid = document.errors.length === 0 && (!text.includes("*") || aliasesHold(document));
  const values = valid ? evaluate(document) : new Map<ParsedNode | null, Value>();
  const valueOf = (node: ParsedNode | null) => values.get(node) ?? null;
  const whole = valueOf(document.contents);
  return { text, root: document.contents, plan: valid && (whole === null || whole instanceof Map) ? mapping(whole) : undefined, valueOf };
}

const recent = new Map<string, Source>();

/** Parses a text. An edit and the screen ask for the same few in turn. */
export function read(text: string): Source {
  const source = recent.get(text) ?? parse(text);
  recent.delete(text);
  recent.set(text, source);
  [...recent.keys()].slice(0, -3).forEach((old) => recent.delete(old));
  return source;
}

/** The entry that is written at a path, and not only inherited there. */
export function entryAt({ root }: Source, path: string[]): Entry | undefined {
  let entry: Entry | undefined;
  let node = root;
  for (const key of path) {
    entry = isMap(node) ? node.items.find((each) => keyOf(each) === key) : undefined;
    node = entry?.value ?? null;
  }
  return entry;
}
