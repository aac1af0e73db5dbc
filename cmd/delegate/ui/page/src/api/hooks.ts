import { keepPreviousData, notifyManager, QueryClient, useMutation, useQuery } from "@tanstack/react-query";
import { call, type In, type Name, type Out } from "./call";

// An action must show as pending before the next key is read, or a double press does it twice.
notifyManager.setScheduler(queueMicrotask);

// The server is on this machine, so it answers whether or not the browser thinks that it is online.
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

interface ReadOptions {
  /** Reads again when the state of any work changes, and unless it is "state" also as agents write. */
  live?: boolean | "state";
  /** Shows the last answer while that to another input is on its way. */
  keep?: boolean;
  enabled?: boolean;
}

export function useRead<N extends Name>(name: N, input: In<N>, { live = false, keep = false, enabled = true }: ReadOptions = {}) {
  return useQuery<Out<N>>({
    queryKey: [name, input],
    queryFn: ({ signal }) => call(name, input, signal),
    meta: { live },
    enabled,
    refetchOnWindowFocus: false,
    placeholderData: keep ? keepPreviousData : undefined,
  });
}

/** Reads again all that is live and on screen. */
export function refresh() {
  return queries.invalidateQueries({ predicate: (query) => Boolean(query.meta?.live) });
}

/** An action. It is pending until the screen shows what it did. */
export function useChange<N extends Name>(name: N) {
  return useMutation<Out<N>, Error, In<N>>({ mutationFn: (input) => call(name, input), onSettled: refresh });
}
