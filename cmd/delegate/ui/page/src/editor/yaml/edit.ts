import { isAlias, isMap, isSeq, type ParsedNode, type YAMLMap } from "yaml";
import { entryAt, keyOf, mapping, read, same, type Mapping, type Source, type Value } from "./read";
import { apply, splicer, type Splice } from "./splice";
import { writerFor } from "./write";

/** What is to stand at a path of keys. Undefined takes the key out. */
export type Change = [path: string[], value: Value | undefined];

const cannot = "That would break the YAML, as when an alias loses its anchor, so nothing was changed. Make this edit in the YAML.";

function valueAt(plan: Mapping, path: string[]) {
  return path.reduce<Value | undefined>((value, key) => mapping(value).get(key), plan);
}

function nest([key, ...rest]: string[], value: Value): Value {
  return key === undefined ? value : new Map([[key, nest(rest, value)]]);
}

/** The next splices towards some changes: at most one item is added to a collection, or taken from it. */
function step(source: Source, changes: Change[]): Splice[] {
  const { text, root, valueOf } = source;
  const write = writerFor(text);
  const direct: Splice[] = [];
  // What comes through an alias may yet change with its anchor, so it is overridden last.
  const overrides: Splice[] = [];

  function become(node: ParsedNode | null, wanted: Value, replace: () => Splice[]) {
    const now = valueOf(node);
    if (same(now, wanted)) {
      return;
    } else if (isMap(node) && node.items.length > 0 && wanted instanceof Map && wanted.size > 0) {
      const keys = [...new Set([...wanted.keys(), ...mapping(now).keys()])];
      const differs = (key: string) => mapping(now).has(key) !== wanted.has(key) || !same(mapping(now).get(key), wanted.get(key));
      const key = keys.find(differs) ?? "";
      put(node, [key], wanted.get(key), replace);
    } else if (isSeq(node) && Array.isArray(now) && Array.isArray(wanted) && now.length > 0 && wanted.length > 0) {
      const list = splicer(text, write, node);
      const differs = now.findIndex((value, i) => i >= wanted.length || !same(value, wanted[i]));
      if (now.length > wanted.length) {
        direct.push(...list.remove(differs));
      } else if (differs < 0) {
        direct.push(...list.append(undefined, wanted[now.length] ?? null));
      } else {
        become(node.items[differs] ?? null, wanted[differs] ?? null, () => list.replace(differs, wanted[differs] ?? null));
      }
    } else {
      (isAlias(node) ? overrides : direct).push(...replace());
    }
  }

  function put(map: YAMLMap.Parsed, [key = "", ...rest]: string[], value: Value | undefined, empty: () => Splice[]) {
    const entries = splicer(text, write, map);
    const at = map.items.findIndex((entry) => keyOf(entry) === key);
    const node = map.items[at]?.value ?? null;
    const inherited = at < 0 ? mapping(valueOf(map)).get(key) : undefined;
    const nested = nest(rest, value ?? null);
    if (at < 0) {
      const whole = inherited instanceof Map && rest.length > 0 ? new Map([...inherited, ...mapping(nested)]) : nested;
      (inherited === undefined ? direct : overrides).push(...entries.append(key, whole));
    } else if (rest.length === 0 && value === undefined) {
      direct.push(...(map.items.length === 1 && !map.flow ? empty() : entries.remove(at)));
    } else if (rest.length === 0) {
      become(node, nested, () => entries.replace(at, nested));
    } else if (isMap(node) && node.items.length > 0) {
      put(node, rest, value, () => entries.replace(at, new Map()));
    } else if (isAlias(node)) {
      overrides.push({ from: node.range[0], to: node.range[1], text: `{<<: *${node.source}}` });
    } else {
      direct.push(...entries.replace(at, nested));
    }
  }

  for (const [path, value] of changes) {
    if (isMap(root)) {
      put(root, path, value, () => [{ from: root.range[0], to: root.range[1], text: "" }]);
    } else {
      const lead = text === "" || text.endsWith("\n") ? "" : "\n";
      return [{ from: text.length, to: text.length, text: `${lead}${write.block(path[0], nest(path.slice(1), value ?? null), 0)}\n` }];
    }
  }
  return direct.length > 0 ? direct : overrides;
}

/** Changes values, and no line but theirs. It returns only a text that it has read back as wanted. */
export function edit(given: string, changes: Change[]): string {
  let text = given;
  for (let passes = 0; passes < 200; passes++) {
    const source = read(text);
    const { plan } = source;
    if (!plan) {
      break;
    }
    const open = changes.filter(([path, value]) => {
      // An empty key goes too, unless it hides what << would bring.
      const merges = entryAt(source, [...path.slice(0, -1), "<<"]) !== undefined;
      return !same(valueAt(plan, path), value) || (value === undefined && !merges && entryAt(source, path) !== undefined);
    });
    if (open.length === 0) {
      return text;
    }
    text = apply(text, step(source, open));
  }
  throw new Error(cannot);
}

/** Renames the last key of a path, where it stands. */
export function renameKey(text: string, path: string[], name: string): string {
  const key = entryAt(read(text), path)?.key;
  if (!key) {
    throw new Error("That name is written in another place, from which << takes it. Rename it in the YAML.");
  }
  return apply(text, [{ from: key.range[0], to: key.range[1], text: writerFor(text).inline(name, key) }]);
}
