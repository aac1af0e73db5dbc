import type { Query } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { call } from "./call";
import { queries } from "./hooks";

/** The least time between two rounds of reading, however fast work changes. */
const spacing = 150;

let trouble: Error | null = null;
const listeners = new Set<() => void>();

function setTrouble(error: Error | null) {
  trouble = error;
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Why the page is not being kept up to date, if it is not. */
export function useTrouble() {
  return useSyncExternalStore(subscribe, () => trouble);
}

const waiting = new Set<Query>();

/** A read under way may be from before the change. It is left to end, or a slow one would never get there. */
async function readAgain(query: Query) {
  const only = { queryKey: query.queryKey, exact: true };
  if (waiting.has(query)) {
    return;
  } else if (query.state.fetchStatus === "fetching") {
    waiting.add(query);
    await queries.refetchQueries(only, { cancelRefetch: false });
    waiting.delete(query);
  }
  await queries.invalidateQueries(only);
}

const pause = (ms: number) => new Promise((done) => setTimeout(done, ms));

async function follow(signal: AbortSignal) {
  let seen = { state: "", output: "" };
  for (let failures = 0; ; ) {
    try {
      const brisk = queries.getQueryCache().findAll({ queryKey: ["log_pages"], type: "active" }).length > 0;
      const now = await call("changes", { ...seen, brisk }, signal);
      const isDue = ({ meta, state }: Query) =>
        meta?.live === true || (meta?.live === "state" && now.state !== seen.state) || (failures > 0 && state.status === "error");
      queries.getQueryCache().getAll().filter(isDue).forEach((query) => void readAgain(query));
      [seen, failures] = [now, 0];
      setTrouble(null);
      await pause(spacing);
    } catch (error) {
      if (signal.aborted) {
        return;
      }
      // Seeing nothing, the next request is answered at once.
      seen = { state: "", output: "" };
      setTrouble(error as Error);
      await pause(Math.min(5000, 250 * 2 ** failures++));
    }
  }
}

function onVisibility(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/** Whether the tab is shown. One that is not must hold no request open. */
export function useShown() {
  return useSyncExternalStore(onVisibility, () => !document.hidden);
}

/** Keeps what is read with `live` up to date while the tab is shown. A browser has only six connections for all of its tabs. */
export function followWhileShown() {
  let following: AbortController | undefined;
  const adjust = () => {
    following?.abort();
    if (!document.hidden) {
      following = new AbortController();
      void follow(following.signal);
    }
  };
  onVisibility(adjust);
  adjust();
}
