import type { Finding, ReviewComment } from "../api/types.gen";
import { isRemoved, numberOf, quoteOf, type File, type Line } from "./patch";

export type Note = { finding: Finding; comment?: undefined } | { comment: ReviewComment; finding?: undefined };

/** Where each note is shown: on its line, or else at the top of its file, or else with the whole. */
export type Places = Map<Line | File | "whole", Note[]>;

const linesOf = (file: File) => file.hunks.flatMap((hunk) => hunk.lines);

/** Reviewers name a file from the repository, from ./, or by its whole path in their space. */
function fileOf(files: File[], named: string): File | undefined {
  const path = named.replace(/^\.\//, "");
  const ends = files.filter((file) => path.startsWith("/") && path.endsWith(`/${file.path}`));
  return files.find((file) => file.path === path) ?? ends.sort((a, b) => b.path.length - a.path.length)[0];
}

export function placeOfFinding(files: File[], finding: Finding): { file?: File; line?: Line } {
  const file = fileOf(files, finding.file ?? "");
  const line = file && linesOf(file).find((line) => (!isRemoved(line) || file.kind === "delete") && numberOf(line) === finding.line);
  return { file, line };
}

/** A comment is on a line only if that has its number and its text, and in another version also the same lines before it. */
export function placeOfComment(files: File[], comment: ReviewComment, version: string): { file?: File; line?: Line } {
  const quote = comment.quote ?? [];
  const own = quote.at(-1) ?? "";
  const named = files.filter((file) => file.path === comment.path);
  for (const file of named) {
    const same = (line: Line) => isRemoved(line) === own.startsWith("-") && line.text.slice(1) === own.slice(1);
    const line = linesOf(file).find((line) => numberOf(line) === comment.line && same(line));
    if (line && (comment.version === version || quoteOf(file, line).join("\n") === quote.join("\n"))) {
      return { file, line };
    }
  }
  return { file: named[0] };
}

export function placeNotes(files: File[], findings: Finding[], comments: ReviewComment[], version: string) {
  const places: Places = new Map();
  const counts = new Map<File, number>();
  const add = ({ file, line }: { file?: File; line?: Line }, note: Note) => {
    const place = line ?? file ?? "whole";
    places.set(place, [...(places.get(place) ?? []), note]);
    if (file) {
      counts.set(file, (counts.get(file) ?? 0) + 1);
    }
  };
  for (const finding of findings) {
    const place = placeOfFinding(files, finding);
    // The evidence has every finding, and in full those that have no place here.
    if (place.file) {
      add(place, { finding });
    }
  }
  comments.forEach((comment) => add(placeOfComment(files, comment, version), { comment }));
  return { places, counts };
}
