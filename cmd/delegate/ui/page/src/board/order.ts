import { useEffect, useState } from "react";
import type { BoardWork } from "../api/types.gen";
import { useDraft } from "../parts/draft";

/** What has been typed and chosen in the start dialog. Checks are one to a line. */
export interface Order {
  repo: string;
  text: string;
  backlog: boolean;
  agents: string[];
  reviewers: string[];
  checks: string;
  noChecks: boolean;
  withChanges: boolean;
  land: boolean;
}

const blank: Order = {
  repo: "", text: "", backlog: false, agents: [], reviewers: [], checks: "", noChecks: false, withChanges: false, land: false,
};

/** The order, a way to change it, and a way to forget it. Until then it outlasts the dialog and a reload. */
export function useOrder(): [Order, (change: Partial<Order>) => void, () => void] {
  const [stored, store] = useDraft("new work");
  const order = { ...blank, ...(JSON.parse(stored || "{}") as Partial<Order>) };
  return [order, (change) => store(JSON.stringify({ ...order, ...change })), () => store("")];
}

export function requestFor({ checks, noChecks, withChanges, ...same }: Order): BoardWork {
  const lines = noChecks ? [] : checks.split("\n").filter((line) => line.trim());
  return { ...same, checks: lines, no_checks: noChecks, with_changes: withChanges };
}

/** The request as it was when typing last paused. */
export function useSettled(request: BoardWork): BoardWork {
  const latest = JSON.stringify(request);
  const [settled, settle] = useState(latest);
  useEffect(() => {
    const timer = setTimeout(() => settle(latest), 350);
    return () => clearTimeout(timer);
  }, [latest]);
  return JSON.parse(settled) as BoardWork;
}
