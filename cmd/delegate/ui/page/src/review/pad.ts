import { useMemo, useState, useSyncExternalStore } from "react";
import { call } from "../api/call";
import { queries, useRead } from "../api/hooks";
import type { ReviewComment } from "../api/types.gen";

interface Unsaved {
  piece: string;
  comment: ReviewComment;
  /** Why the last try to store it failed. */
  error?: Error;
}

// What the server has yet to store outlives the screen, so that going to the next piece loses nothing.
let unsaved: Unsaved[] = [];
let saving: Promise<void> | undefined;
const listeners = new Set<() => void>();

function set(next: typeof unsaved) {
  unsaved = next;
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

addEventListener("beforeunload", (event) => unsaved.length > 0 && event.preventDefault());
// They may have been changed in another window or an editor, which moves no work's state.
addEventListener("focus", () => void queries.invalidateQueries({ queryKey: ["reviewComments"] }));

async function saveAll() {
  const failed = new Set<ReviewComment>();
  for (let next; (next = unsaved.find((each) => !failed.has(each.comment))); ) {
    const { piece: id, comment } = next;
    try {
      const stored = await call("reviewComment", { id, comment });
      const queryKey = ["reviewComments", { id }];
      await queries.cancelQueries({ queryKey });
      queries.setQueryData(queryKey, stored);
      set(unsaved.filter((each) => each.comment !== comment));
    } catch (thrown) {
      failed.add(comment);
      set(unsaved.map((each) => (each.comment === comment ? { ...each, error: thrown as Error } : each)));
    }
  }
  saving = undefined;
}

/** Stores one comment at a time, so that an earlier text never overtakes a later one. */
export function save() {
  return unsaved.length > 0 ? (saving ??= saveAll()) : Promise.resolve();
}

export type Pad = ReturnType<typeof usePad>;

/** The unsent comments on a piece, which are stored as they are typed. */
export function usePad(piece: string) {
  const stored = useRead("reviewComments", { id: piece }, { live: "state" });
  const all = useSyncExternalStore(subscribe, () => unsaved);
  const list = useMemo(() => all.filter((each) => each.piece === piece), [all, piece]);
  const error = list.find((each) => each.error)?.error;
  const [open, setOpen] = useState<ReviewComment | null>(null);
  const shown = useMemo(() => {
    const ours = list.map((each) => each.comment);
    const latest = new Map([...(stored.data?.comments ?? []), ...ours, ...(open ? [open] : [])].map((comment) => [comment.id, comment]));
    return [...latest.values()].filter((comment) => comment.text.trim() !== "" || comment === open);
  }, [stored.data, list, open]);
  const write = (comment: ReviewComment) => {
    setOpen((was) => (was?.id === comment.id ? comment : was));
    set([...unsaved.filter((each) => each.comment.id !== comment.id), { piece, comment, error }]);
    void save();
  };
  const written = shown.filter((comment) => comment.text.trim() !== "");
  written.sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  return { shown, written, open, setOpen, write, saved: list.length === 0, saveError: error, readError: stored.error };
}
