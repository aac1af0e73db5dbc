import { expect, test } from "@playwright/test";
import { addTask, connect, disconnect, removeTask, renameTask } from "../src/editor/tasks";
import { edit } from "../src/editor/yaml/edit";
import { fromJSON, mapping, read, type Value } from "../src/editor/yaml/read";

const plan = `# Nightly
objective:   'Add {{task}}'   # why
vars: {v: 1.10, n: 007}
tasks:
    design: &reader
        sandbox: yes
        prompt: |   # long
            Design it.

            Then stop.

    # The slow one
    server:
        prompt: Fix issue #12: the crash   # soon
        needs: &first [ design ]
        owns:
        - "server/**"  # ours
        - api

    lint: {argv: [sh, -n, "{{item}}"], for_each: [a, b], needs: *first}

    check:
        <<: *reader
        needs: server, lint.a
        when: lint.a.count > 1

    copy: *reader
# The end
`;

/** The lines that an edit takes out, and those that it puts in. All the others must stay, in their order. */
function changed(before: string, after: string) {
  const [old, now] = [before.split("\n"), after.split("\n")];
  const only = (lines: string[], others: string[]) => lines.filter((line) => !others.includes(line));
  const [gone, come] = [only(old, now), only(now, old)];
  expect(only(now, come).filter(Boolean)).toEqual(only(old, gone).filter(Boolean));
  return [...gone.map((line) => `-${line.trim()}`), ...come.map((line) => `+${line.trim()}`)];
}

const get = (text: string, path: string) => path.split("/").reduce<Value | undefined>((at, key) => mapping(at).get(key), read(text).plan);
const set = (path: string, value?: Value) => (text: string) => edit(text, [[path.split("/"), value]]);

test("an edit changes only its own lines", () => {
  const lint = `lint: {argv: [sh, -n, "{{item}}"], for_each: [a, b], needs: *first}`;
  const cases: [(text: string) => string, ...string[]][] = [
    [set("objective", "It's new"), "-objective:   'Add {{task}}'   # why", "+objective:   'It''s new'   # why"],
    [set("vars/w", "x, y"), "-vars: {v: 1.10, n: 007}", `+vars: {v: 1.10, n: 007, w: "x, y"}`],
    [set("tasks/design/prompt", "Design it.\n\nThen go on.\n"), "-Then stop.", "+Then go on."],
    [set("tasks/design/retries", 2), "+retries: 2"],
    [set("tasks/server/prompt", "Fix #13"), "-prompt: Fix issue #12: the crash   # soon", `+prompt: "Fix #13"   # soon`],
    [set("tasks/server/prompt", "One\nTwo"), "-prompt: Fix issue #12: the crash   # soon", "+prompt: |-   # soon", "+One", "+Two"],
    [set("tasks/server/owns", ["server/**", "api", "!gen"]), `+- "!gen"`],
    [set("tasks/server/owns", ["server/**"]), "-- api"],
    [set("tasks/server/owns", ["srv/**", "api"]), `-- "server/**"  # ours`, `+- "srv/**"  # ours`],
    [set("tasks/lint/for_each", ["b"]), `-${lint}`, `+${lint.replace("a, b", "b")}`],
    [set("tasks/lint/needs"), `-${lint}`, `+${lint.replace(", needs: *first", "")}`],
    [set("tasks/check/sandbox", false), "+sandbox: false"],
    [set("tasks/check/sandbox"), "+sandbox: null"],
    [set("tasks/copy/retries", 1), "-copy: *reader", "+copy: {<<: *reader, retries: 1}"],
    [(text) => addTask(text, "docs"), "+docs:", `+prompt: ""`],
    [(text) => connect(text, "server", "lint"), `-${lint}`, `+${lint.replace("*first", "[design, server]")}`],
    [(text) => disconnect(text, "lint", "check"), "-needs: server, lint.a", "+needs: server"],
    [(text) => removeTask(text, "lint"), `-${lint}`, "-needs: server, lint.a", "+needs: server"],
    [
      (text) => renameTask(text, "design", "draw"),
      ...["-design: &reader", "-needs: &first [ design ]", "+draw: &reader", "+needs: &first [ draw ]"],
    ],
    [
      (text) => renameTask(text, "lint", "vet"),
      ...[`-${lint}`, "-needs: server, lint.a", "-when: lint.a.count > 1"],
      ...[`+${lint.replace("lint", "vet")}`, "+needs: server, vet.a", "+when: vet.a.count > 1"],
    ],
  ];
  for (const [change, ...want] of cases) {
    expect.soft(changed(plan, change(plan))).toEqual(want);
  }
  expect(removeTask(addTask(plan, "docs"), "docs")).toBe(plan);
  expect(() => removeTask(plan, "design")).toThrow("loses its anchor");
  expect(() => renameTask(plan, "lint", "server")).toThrow("already");
});

test("a #12 is text where the planner keeps it", () => {
  const text = "tasks:\n  a: {prompt: Fix #12, retries: 1}\n  b:\n    prompt: Use #fff # note\n    retries: 2 #3 was too many\n";
  const want = `{"tasks": {"a": {"prompt": "Fix #12", "retries": 1}, "b": {"prompt": "Use #fff", "retries": 2}}}`;
  expect(read(text).plan).toEqual(fromJSON(want));
  expect(get("objective: #12 crashes\ntasks:\n", "objective")).toBe("#12 crashes");
  expect(get("objective: #1 of them\n  Mend it\n", "objective")).toBe("Mend it");
});

test("any value can be put anywhere, and JSON stays JSON", () => {
  const json = JSON.stringify({ tasks: { server: { prompt: "x", owns: ["a", "b"] }, lint: {} } }, null, "\t");
  const texts = ["", "no", "1.10", " lead", "a: b #c", "x\n\n", "\ttab\n  deep", "- [*&!{", "é😀\u202e", "l1\n  l2\n", "null", "---\n..."];
  const values = [...texts, undefined, 3, true, texts, ["a"], [new Map([["agent", "pi"]]), "b"], new Map([["k", texts]])];
  const paths = ["objective", "vars/v", "tasks/server/prompt", "tasks/server/owns", "tasks/lint/argv", "tasks/lint/new", "tasks/new/gate"];
  let seed = 1;
  const any = <T>(list: T[]) => list[(seed = (seed * 48271) % 2147483647) % list.length];
  for (const start of [plan, json, "", "# Only this", "tasks:\n", "tasks: {server: {prompt}, # c\n  lint: }"]) {
    let text = start;
    for (let i = 0; i < 40; i++) {
      const [path = "", value] = [any(paths), any(values)];
      const others = paths.filter((other) => other !== path);
      const before = others.map((other) => get(text, other));
      text = attempt(text, path, value);
      expect([path, ...others].map((each) => get(text, each))).toEqual([value, ...before]);
      expect(start !== json || fromJSON(text) !== undefined, text).toBe(true);
    }
    for (const comment of start.match(/^ *# .*/gm) ?? []) {
      expect(text).toContain(comment);
    }
  }
});

function attempt(text: string, path: string, value?: Value) {
  try {
    return set(path, value)(text);
  } catch (cause) {
    throw new Error(`${path} cannot become ${JSON.stringify(value)} in\n${text}`, { cause });
  }
}
