import { baseName } from "../parts/format";

/** A repository's folder name, or its whole path if another has that name too. */
export function placeName(root: string, all: string[]): string {
  return all.some((other) => other !== root && baseName(other) === baseName(root)) ? root : baseName(root);
}
