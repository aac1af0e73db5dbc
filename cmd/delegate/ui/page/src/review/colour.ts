import { markEdits, tokenize, type ChangeData, type HunkData, type HunkTokens, type TokenNode } from "react-diff-view";
import { refractor } from "refractor";
import docker from "refractor/docker";
import toml from "refractor/toml";
import tsx from "refractor/tsx";
import { baseName } from "../parts/format";
import { changeOf, type Line, type Passage } from "./patch";

[docker, toml, tsx].forEach((language) => refractor.register(language));

/** The endings and file names that refractor does not know a language by. */
const languages = new Map(
  Object.entries({
    c: "h",
    cpp: "cc cxx hh hpp",
    javascript: "mjs cjs",
    typescript: "mts cts",
    rust: "rs",
    bash: "zsh",
    makefile: "mk",
    perl: "pl pm",
    markup: "htm vue svelte",
    ruby: "gemfile rakefile",
  }).flatMap(([language, endings]) => endings.split(" ").map((ending) => [ending, language] as const)),
);

/** Colouring a longer line, as of a minified file, can take seconds. */
const longestColoured = 1000;

const coloured = new WeakMap<Line, TokenNode[]>();

export const isColoured = (line: Line) => coloured.has(line);

export function hunkOf(changes: ChangeData[]): HunkData {
  return { content: "", oldStart: 0, newStart: 0, oldLines: 0, newLines: 0, changes };
}

/** Reports whether one line is an edit of the other. Between others, marks would be noise. */
function alike([a = "", b = ""]: string[]): boolean {
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) {
    start++;
  }
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) {
    end++;
  }
  return start + end >= 0.4 * Math.max(a.length, b.length);
}

/** Finds the syntax and the edited words of a passage. */
function colour({ path, pairs }: Passage) {
  // The library pads the text up to the first line, so the passage is numbered from 1.
  const { old, now } = pairs[0]?.[0] ?? { old: 0, now: 0 };
  const firstNow = pairs.flat().find((line) => line.change.type !== "delete")?.now ?? now;
  const place = (line: Line) => ({ old: line.old - old + 1, now: line.now - firstNow + 1 });
  const short = (line: Line) => line.text.length <= longestColoured;
  const renumbered = (line: Line) => changeOf(short(line) ? line.text : line.text.charAt(0), place(line).old, place(line).now);
  const edited = pairs.filter((pair) => pair.length === 2 && pair.every(short) && alike(pair.map((line) => line.text.slice(1).trim())));
  const enhancers = [markEdits(edited.map((pair) => hunkOf(pair.map(renumbered))), { type: "line" })];
  const ending = baseName(path).toLowerCase().split(".").at(-1) ?? "";
  const language = languages.get(ending) ?? ending;
  const highlight = (text: string) => (refractor.registered(language) ? refractor.highlight(text, language).children : [plain(text)]);
  const tokens = tokenize([hunkOf(pairs.flat().map(renumbered))], { highlight: true, refractor: { highlight }, language, enhancers });
  for (const line of pairs.flat()) {
    const found = line.change.type === "delete" ? tokens.old[place(line).old - 1] : tokens.new[place(line).now - 1];
    coloured.set(line, found && short(line) ? found : [plain(line.change.content)]);
  }
}

const plain = (value: string) => ({ type: "text", value });

/** The colours of some lines, by their numbers. */
export function tokensOf(lines: Line[]): HunkTokens {
  const tokens: HunkTokens = { old: [], new: [] };
  for (const line of lines) {
    if (!isColoured(line)) {
      colour(line.passage);
    }
    const found = coloured.get(line);
    if (found && line.change.type !== "insert") {
      tokens.old[line.old - 1] = found;
    }
    if (found && line.change.type !== "delete") {
      tokens.new[line.now - 1] = found;
    }
  }
  return tokens;
}
