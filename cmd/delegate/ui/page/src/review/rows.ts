import { chunks, type File, type Line } from "./patch";

export type Layout = "split" | "unified";

/** One of the parts that the diff is scrolled by. height is a guess, until it has been drawn. */
export type Row = { key: string; height: number } & (
  | { kind: "top"; file?: undefined }
  | { kind: "side"; file?: undefined; test: boolean; count: number }
  | { kind: "file" | "end"; file: File }
  | { kind: "heading"; file: File; text: string }
  | { kind: "lines"; file: File; lines: Line[] }
);

const lineHeight = 20;
const linesInRow = 8;

export function rowsOf(files: File[], layout: Layout): Row[] {
  const rows: Row[] = [{ kind: "top", key: "top", height: 160 }];
  const tests = files.filter((file) => file.test).length;
  for (const [i, file] of files.entries()) {
    if (tests > 0 && (i === 0 || i === tests)) {
      rows.push({ kind: "side", key: `side ${i}`, height: 28, test: file.test, count: file.test ? tests : files.length - tests });
    }
    rows.push({ kind: "file", key: `file ${i}`, height: 33, file });
    for (const [h, hunk] of file.hunks.entries()) {
      if (file.kind === "modify") {
        rows.push({ kind: "heading", key: `heading ${i} ${h}`, height: 24, file, text: hunk.heading });
      }
      // The library puts an added line beside a removed one that it follows.
      const across = layout === "split" ? hunk.pairs : hunk.lines.map((line) => [line]);
      for (const [n, part] of chunks(across, linesInRow).entries()) {
        rows.push({ kind: "lines", key: `${layout} ${i} ${h} ${n}`, height: part.length * lineHeight, file, lines: part.flat() });
      }
    }
    rows.push({ kind: "end", key: `end ${i}`, height: 16, file });
  }
  return rows;
}
