import { useMemo, useState, useSyncExternalStore } from "react";
import { call } from "../api/call";
import { queries, useRead } from "../api/hooks";
import type { ReviewComment } from "../api/types.gen";

interface Unsaved {
  piece: string;
  comment: ReviewComment;
}

// What the server has yet to store outlives the screen, so that going to the next piece loses nothing.
let unsaved: { list: Unsaved[]; error: Error | null } = { list: [], error: null };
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

addEventListener("beforeunload", (event) => unsaved.list.length > 0 && event.preventDefault());

async function saveAll() {
  const failed = new Set<Unsaved>();
  let error: Error | null = null;
  for (let next; (next = unsaved.list.find((each) => !failed.has(each))); ) {
    const { piece: id, comment } = next;
    try {
      const stored = await call("reviewComment", { id, comment });
      const queryKey = ["reviewComments", { id }];
      await queries.cancelQueries({ queryKey });
      queries.setQueryData(queryKey, stored);
      set({ ...unsaved, list: unsaved.list.filter((each) => each.comment !== comment) });
    } catch (thrown) {
      failed.add(next);
      error = thrown as Error;
    }
  }
  saving = undefined;
  set({ ...unsaved, error });
}

/** Stores one comment at a time, so that an earlier text never overtakes a later one. */
function save() {
  return unsaved.list.length > 0 ? (saving ??= saveAll()) : Promise.resolve();
}

export type Pad = ReturnType<typeof usePad>;

/** The unsent comments on a piece, which are stored as they are typed. */
export function usePad(piece: string) {
  const stored = useRead("reviewComments", { id: piece }, { live: "state" });
  const { list, error } = useSyncExternalStore(subscribe, () => unsaved);
  const [open, setOpen] = useState<ReviewComment | null>(null);
  const shown = useMemo(() => {
    const ours = list.filter((each) => each.piece === piece).map((each) => each.comment);
    const latest = new Map([...(stored.data?.comments ?? []), ...ours, ...(open ? [open] : [])].map((comment) => [comment.id, comment]));
    return [...latest.values()].filter((comment) => comment.text.trim() !== "" || comment === open);
  }, [stored.data, list, open, piece]);
  const write = (comment: ReviewComment) => {
    setOpen((was) => (was?.id === comment.id ? comment : was));
    set({ ...unsaved, list: [...unsaved.list.filter((each) => each.comment.id !== comment.id), { piece, comment }] });
    void save();
  };
  const written = shown.filter((comment) => comment.text.trim() !== "");
  written.sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  return { shown, written, open, setOpen, write, save, saved: list.length === 0, saveError: error, readError: stored.error };
}
