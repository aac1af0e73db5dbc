import type { GraphTask } from "../graph/Graph";
import { edit, renameKey, type Change } from "./yaml/edit";
import { mapping, read, textOf, type Mapping, type Value } from "./yaml/read";

/** The keys whose one text the planner splits into a list. */
const separators = new Map([
  ...["needs", "fallback", "keep_env"].map((key) => [key, /\s*,\s*/] as const),
  ...["argv", "acp"].map((key) => [key, /\s+(?![^{]*\}\})/] as const),
]);

export function listOf(key: string, value: Value | undefined): Value[] {
  const separator = separators.get(key);
  if (Array.isArray(value) || value === undefined || value === null) {
    return value ?? [];
  }
  return separator && typeof value === "string" ? value.trim().split(separator).filter(Boolean) : [value];
}

/** A list, written as one value if it was and still can be. */
export function spell(key: string, list: Value[], was: Value | undefined): Value | undefined {
  const [only] = list;
  const single = list.length === 1 && textOf(was) !== "" && listOf(key, only).length === 1 && !["argv", "acp"].includes(key);
  return single || list.length === 0 ? only : list;
}

export function tasksOf(plan: Mapping | undefined): Map<string, Mapping> {
  return new Map([...mapping(plan?.get("tasks"))].map(([name, task]) => [name, mapping(task)]));
}

/** The task that a reference means: lint.a may be one that for_each makes of lint. */
function meaning(tasks: Map<string, Mapping>, reference: Value | undefined): string {
  const name = textOf(reference);
  return tasks.has(name) ? name : ([...tasks].find(([base, task]) => task.has("for_each") && name.startsWith(`${base}.`))?.[0] ?? name);
}

const needsOf = (task: Mapping) => listOf("needs", task.get("needs"));

function detail(task: Mapping) {
  const [reviews, agent] = [textOf(task.get("reviews")), textOf(task.get("agent") ?? task.get("harness"))];
  const candidates = task.get("candidates");
  const marks = [
    agent,
    reviews && `reviews ${reviews}`,
    candidates && `race of ${Array.isArray(candidates) ? candidates.length : textOf(candidates)}`,
    task.get("for_each") && `× ${listOf("for_each", task.get("for_each")).length}`,
    task.get("gate") && "gate",
    task.get("when") && "conditional",
    listOf("argv", task.get("argv")).map(textOf).join(" ") || textOf(task.get("prompt")).slice(0, 80),
  ];
  return marks.map(textOf).filter(Boolean).join(" · ");
}

export function graphOf(plan: Mapping | undefined): GraphTask[] {
  const tasks = tasksOf(plan);
  return [...tasks].map(([name, task]) => {
    const needs = [...needsOf(task), task.get("reviews")].map((need) => meaning(tasks, need));
    return { name, needs: needs.filter(Boolean), detail: detail(task) };
  });
}

function setNeeds(name: string, task: Mapping, needs: Value[]): Change {
  return [["tasks", name, "needs"], spell("needs", needs, task.get("needs"))];
}

function checkFree(text: string, name: string) {
  if (tasksOf(read(text).plan).has(name)) {
    throw new Error(`There is a task ${name} already; choose another name.`);
  }
}

export function addTask(text: string, name: string): string {
  checkFree(text, name);
  return edit(text, [[["tasks", name], new Map([["prompt", ""]])]]);
}

export function connect(text: string, from: string, to: string): string {
  const task = mapping(tasksOf(read(text).plan).get(to));
  return edit(text, [setNeeds(to, task, [...needsOf(task), from])]);
}

function withoutNeed(tasks: Map<string, Mapping>, from: string, to: string): Change[] {
  const task = mapping(tasks.get(to));
  const kept = needsOf(task).filter((need) => meaning(tasks, need) !== from);
  return kept.length < needsOf(task).length ? [setNeeds(to, task, kept)] : [];
}

export function disconnect(text: string, from: string, to: string): string {
  const tasks = tasksOf(read(text).plan);
  const unneeded = edit(text, withoutNeed(tasks, from, to));
  return meaning(tasks, tasks.get(to)?.get("reviews")) === from ? edit(unneeded, [[["tasks", to, "reviews"], undefined]]) : unneeded;
}

/** A `reviews` or a `when` that names the task stays, for the planner to mark: without it, its task would do something else. */
export function removeTask(text: string, name: string): string {
  const tasks = tasksOf(read(text).plan);
  const unneeded = edit(text, [...tasks.keys()].flatMap((other) => withoutNeed(tasks, name, other)));
  return edit(unneeded, [[["tasks", name], undefined]]);
}

export function renameTask(text: string, old: string, name: string): string {
  checkFree(text, name);
  const tasks = tasksOf(read(text).plan);
  const renamed = (reference: Value) => (meaning(tasks, reference) === old ? name + textOf(reference).slice(old.length) : reference);
  const inText = (names: Value) => (textOf(names) ? textOf(names).replace(/[^,\s]+/g, (need) => textOf(renamed(need))) : names);
  const changes = [...tasks].flatMap(([other, task]): Change[] => {
    const [needs, reviews = null, when] = [task.get("needs"), task.get("reviews"), textOf(task.get("when"))];
    // Names hold dots too, so a condition is about the longest need that it begins with.
    const subjects = [...needsOf(task), reviews].map(textOf).filter((need) => when.trimStart().startsWith(`${need}.`));
    const [subject = ""] = subjects.sort((a, b) => b.length - a.length);
    const now = new Map([
      ["needs", Array.isArray(needs) ? needs.map(renamed) : inText(needs ?? null)],
      ["reviews", renamed(reviews)],
      ["when", subject ? when.replace(subject, () => textOf(renamed(subject))) : null],
    ]);
    return [...now].filter(([, value]) => value !== null).map(([key, value]) => [["tasks", other, key], value]);
  });
  return renameKey(edit(text, changes), ["tasks", old], name);
}
