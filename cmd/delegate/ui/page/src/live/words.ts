import type { Attempt, Flow, ItemReport, TaskReport } from "../api/types.gen";
import { clock, dollars, duration, tokens } from "../parts/format";
import { toneOf, type Tone } from "../parts/State";

export const isFlow = (id: string) => id.startsWith("flow-");

/** The six digits by which people name a run or a flow, with an item's name. */
export const shortId = (id: string) => id.replace(/^[^.]*-/, "");

/** The address of a run, which is seen in its flow if it has one. */
export const addressOf = (run: string, flow: string | null) => (flow ? `/live/${flow}?run=${run}` : `/live/${run}`);

/** A flow need have no objective. */
export const flowTitle = (title: string | undefined, id: string) => title || `Flow ${shortId(id)}`;

/** Joins what is known. */
export const facts = (...all: (string | false | null | undefined)[]) => all.filter(Boolean).join(" · ");

/** When it began, or how long it took: neither needs a clock that ticks. */
export function time(ended: boolean, startedAt: string | null, seconds: number) {
  return ended ? duration(seconds) : startedAt && `since ${clock(startedAt)}`;
}

export function spent(count: number | null, cost: number | null) {
  return facts(count !== null && `${tokens(count)} tokens`, cost !== null && dollars(cost));
}

export interface Standing {
  state: string;
  tone: Tone;
}

const standing = (state: string, tone = toneOf(state)): Standing => ({ state, tone });

/** A successful run whose work is not accepted must not look like a success. */
export function runStanding(state: string, status: string | null | undefined, unaccepted: boolean, steered = false): Standing {
  if (steered) {
    return standing("steered");
  }
  return status === "successful" && unaccepted ? standing("unaccepted", "warn") : standing(status ?? state);
}

export function attemptStanding(a: Attempt): Standing {
  return runStanding("running", a.status, Boolean(a.shortfall), a.primary === "steered");
}

export function taskStanding(task: TaskReport, flow: Flow): Standing {
  if (flow.questions?.some((question) => question.from === task.name)) {
    return standing("asks", "warn");
  } else if (flow.gates?.some((gate) => gate.task === task.name)) {
    return standing("at a gate", "warn");
  } else if (task.waiting_until) {
    return standing("at a limit", "warn");
  } else if (task.skipped) {
    return standing("skipped");
  } else if (task.reason === "cancelled") {
    return standing("cancelled");
  }
  const plain = { ready: standing("queued"), dispatched: standing("running"), completed: standing("done") };
  return Object.entries(plain).find(([state]) => state === task.state)?.[1] ?? standing(task.state);
}

export function itemStanding(item: ItemReport, flow: Flow): Standing {
  return standing(flow.questions?.some((question) => item.tasks?.includes(question.from)) ? "needs_you" : item.state);
}

/** The attempt to show first: one that is at work, or else the last. */
export function currentAttempt(task: TaskReport): Attempt | undefined {
  const attempts = task.attempts ?? [];
  return attempts.find((a) => a.status === undefined) ?? attempts.find((a) => a.run_id === task.run_id) ?? attempts.at(-1);
}
