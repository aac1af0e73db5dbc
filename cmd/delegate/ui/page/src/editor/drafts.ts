import { visible } from "../parts/format";

/** What is being edited, as the address has it: a file, a blueprint, or with neither a plan from nothing. */
export interface Origin {
  repo: string;
  file: string;
  blueprint: string;
}

/** What the text was when it was opened or last saved. Only a file has a version. */
export interface Base {
  text: string;
  version: string;
}

export interface Draft {
  format: 1;
  origin: Origin;
  text: string;
  base: Base;
}

const prefix = "pipeline:";

export const keyOf = ({ repo, file, blueprint }: Origin) => prefix + JSON.stringify([repo, file, blueprint]);

export const titleOf = ({ file, blueprint }: Origin) => visible(file) || (blueprint ? `New from ${blueprint}` : "New pipeline");

export function addressOf({ repo, file, blueprint }: Origin, task = ""): string {
  const what: Record<string, string> = file ? { file } : blueprint ? { blueprint } : { new: "1" };
  return `/pipelines?${new URLSearchParams({ repo, ...what, ...(task && { task }) })}`;
}

export function loadDraft(key: string): Draft | undefined {
  try {
    const draft = JSON.parse(localStorage.getItem(key) ?? "{}") as { format?: number };
    return draft.format === 1 ? (draft as Draft) : undefined;
  } catch {
    return undefined;
  }
}

export function allDrafts(): Draft[] {
  return Object.keys(localStorage).sort().flatMap((key) => (key.startsWith(prefix) ? (loadDraft(key) ?? []) : []));
}

/** Keeps unsaved work in the browser, and says whether there was room. */
export function keepDraft(origin: Origin, text: string, base: Base): boolean {
  try {
    if (text === base.text) {
      localStorage.removeItem(keyOf(origin));
    } else {
      localStorage.setItem(keyOf(origin), JSON.stringify({ format: 1, origin, text, base } satisfies Draft));
    }
    return true;
  } catch {
    return false;
  }
}
