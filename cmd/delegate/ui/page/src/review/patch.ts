import type { ChangeData } from "react-diff-view";
import type { ReviewFile } from "../api/types.gen";
import { visible } from "../parts/format";

/** A line of a hunk. It has both its numbers; the one of a side that lacks it is that of the next line there. */
export interface Line {
  /** The line as the patch has it, with its sign. */
  text: string;
  old: number;
  now: number;
  /** Its place among its file's lines. */
  at: number;
  change: ChangeData;
  passage: Passage;
  /** The file has no line break after it. */
  unended?: boolean;
}

/** What stands side by side: one unchanged line, or a removed line, an added one, or both. */
export type Pair = Line[];

/** Pairs that are coloured together. */
export interface Passage {
  path: string;
  pairs: Pair[];
}

export interface Hunk {
  heading: string;
  lines: Line[];
  pairs: Pair[];
}

export interface File {
  path: string;
  notes: string[];
  test: boolean;
  raw: string[];
  hunks: Hunk[];
  added: number;
  removed: number;
  /** It has only one side, since it is new or gone. */
  kind: "add" | "delete" | "modify";
}

const passagePairs = 48;

export function changeOf(text: string, old: number, now: number): ChangeData {
  const content = visible(text.slice(1));
  if (text.startsWith("+")) {
    return { type: "insert", isInsert: true, content, lineNumber: now };
  } else if (text.startsWith("-")) {
    return { type: "delete", isDelete: true, content, lineNumber: old };
  }
  return { type: "normal", isNormal: true, content, oldLineNumber: old, newLineNumber: now };
}

export const isRemoved = (line: Line) => line.change.type === "delete";

/** The number by which a comment names a line. */
export const numberOf = (line: Line) => (isRemoved(line) ? line.old : line.now);

/** The lines that go with a comment, as the terminal quotes them: up to four, ending in its own. */
export function quoteOf(file: File, line: Line): string[] {
  const before = file.raw.slice(Math.max(0, line.at - 3), line.at + 1);
  return before.slice(before.findLastIndex((text) => /^[@\\]/.test(text)) + 1);
}

export function readFile({ path, notes, test, lines }: ReviewFile): File {
  const file: File = { path, notes: notes ?? [], test, raw: lines ?? [], hunks: [], added: 0, removed: 0, kind: "modify" };
  const unset: Passage = { path, pairs: [] };
  let [old, now] = [0, 0];
  for (const [at, text] of file.raw.entries()) {
    const hunk = file.hunks.at(-1);
    const last = hunk?.lines.at(-1);
    if (text.startsWith("@") || !hunk) {
      const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(text) ?? [];
      [old, now] = [Number(from), Number(to)];
      file.hunks.push({ heading: text, lines: [], pairs: [] });
    } else if (text.startsWith("\\") && last) {
      last.unended = true;
    } else {
      const change = changeOf(text, old, now);
      hunk.lines.push({ text, old, now, at, change, passage: unset });
      old += Number(change.type !== "insert");
      now += Number(change.type !== "delete");
      file.added += Number(change.type === "insert");
      file.removed += Number(change.type === "delete");
    }
  }
  file.hunks.forEach((hunk) => pairUp(hunk, path));
  if (file.notes.some((note) => note.startsWith("new file"))) {
    file.kind = "add";
  } else if (file.notes.some((note) => note.startsWith("deleted file"))) {
    file.kind = "delete";
  }
  return file;
}

function pairUp(hunk: Hunk, path: string) {
  // The first of the removed lines that no added line has joined.
  let open = 0;
  for (const line of hunk.lines) {
    const waiting = line.change.type === "insert" ? hunk.pairs[open] : undefined;
    if (waiting) {
      waiting.push(line);
      open++;
    } else {
      hunk.pairs.push([line]);
      open = isRemoved(line) ? open : hunk.pairs.length;
    }
  }
  for (const pairs of chunks(hunk.pairs, passagePairs)) {
    const passage = { path, pairs };
    pairs.flat().forEach((line) => (line.passage = passage));
  }
}

export function chunks<T>(list: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(list.length / size) }, (_, i) => list.slice(i * size, (i + 1) * size));
}
