import { useEffect, useRef, useState } from "react";
import { call } from "../api/call";
import { keepDraft, keyOf, loadDraft, type Base, type Origin } from "./drafts";

/** A step has its base, so that undoing the load of a file does not pass old text off as an edit of the new. */
interface Step {
  text: string;
  base: Base;
}

interface History {
  past: Step[];
  now: Step;
  future: Step[];
  /** Edits of one group in a row are one step. */
  group?: string;
}

const mostSteps = 500;

/** Undo outlasts a visit to another screen. */
const histories = new Map<string, History>();

function begin(origin: Origin, opened: Base): History {
  const draft = loadDraft(keyOf(origin));
  const now = draft ? { text: draft.text, base: draft.base } : { text: opened.text, base: opened };
  const known = histories.get(keyOf(origin));
  if (known?.now.text === now.text && known.now.base.version === now.base.version) {
    return { ...known, group: undefined };
  }
  return { past: draft ? [{ text: draft.base.text, base: draft.base }] : [], now, future: [] };
}

/** The text that is being edited, with undo and redo. Every change is kept as a draft. */
export function useHistory(origin: Origin, opened: Base) {
  const [history, show] = useState(() => begin(origin, opened));
  const [kept, setKept] = useState(true);
  const latest = useRef(history);

  function set(next: History) {
    latest.current = next;
    histories.set(keyOf(origin), next);
    setKept(keepDraft(origin, next.now.text, next.now.base));
    show(next);
  }

  function push(now: Step, group?: string) {
    const { past, now: before, group: last } = latest.current;
    set({ past: group !== undefined && group === last ? past : [...past.slice(-mostSteps), before], now, future: [], group });
  }

  // Another tab on the same plan shares its draft, which this one would else write over.
  useEffect(() => {
    const key = keyOf(origin);
    const take = (step: Step) => {
      const { past, now, group } = latest.current;
      if (step.text !== now.text || step.base.version !== now.base.version) {
        latest.current = { past: group === "tab" || step.text === now.text ? past : [...past, now], now: step, future: [], group: "tab" };
        show(latest.current);
      }
    };
    // A draft that has gone was saved or given up there.
    const settle = (base: Base) => {
      if (!loadDraft(key)) {
        latest.current = { ...latest.current, group: undefined };
        take({ text: base.text, base });
      }
    };
    const follow = (event: StorageEvent) => {
      if (event.key !== key) {
        return;
      }
      const draft = loadDraft(key);
      if (draft) {
        take(draft);
      } else if (origin.file) {
        call("open_plan", { repo: origin.repo, path: origin.file }).then(settle, () => undefined);
      } else {
        settle(latest.current.now.base);
      }
    };
    addEventListener("storage", follow);
    return () => removeEventListener("storage", follow);
  }, [origin]);

  useEffect(() => {
    const warn = (event: Event) => kept || event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [kept]);

  return {
    ...history.now,
    kept,
    canUndo: history.past.length > 0,
    canRedo: history.future.length > 0,
    /** Within a group, each edit starts again from the text before the first: a field that was empty for a moment keeps its place. */
    change(edit: (text: string) => string, group?: string) {
      const { past, now, group: last } = latest.current;
      const text = edit(group !== undefined && group === last ? (past.at(-1) ?? now).text : now.text);
      if (text !== now.text) {
        push({ text, base: now.base }, group);
      }
    },
    endGroup: () => void (latest.current = { ...latest.current, group: undefined }),
    load: (base: Base) => push({ text: base.text, base }),
    undo() {
      const { past, now, future } = latest.current;
      past.slice(-1).forEach((step) => set({ past: past.slice(0, -1), now: step, future: [now, ...future] }));
    },
    redo() {
      const { past, now, future } = latest.current;
      future.slice(0, 1).forEach((step) => set({ past: [...past, now], now: step, future: future.slice(1) }));
    },
    /** The plan is now that file, and its steps go with it. */
    saved(as: Origin, base: Base) {
      const { past, now, future } = latest.current;
      const moved = (step: Step) => ({ text: step.text, base });
      const next = { past: past.map(moved), now: moved(now), future: future.map(moved) };
      if (keyOf(as) === keyOf(origin)) {
        set(next);
        return;
      }
      histories.delete(keyOf(origin));
      histories.set(keyOf(as), next);
      localStorage.removeItem(keyOf(origin));
      keepDraft(as, now.text, base);
    },
  };
}

export type Editing = ReturnType<typeof useHistory>;
