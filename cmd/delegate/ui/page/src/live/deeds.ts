import { call } from "../api/call";
import type { Deed } from "./Confirm";

const spends = "This starts agents, which spend tokens. A flow that was driven by hand goes over to the scheduler.";

/** Where a host does not answer, a run can only be given up. */
export function cancel(id: string, what: string, force = false): Deed {
  const effect = force
    ? "Its host does not answer. If that lasts, the run is given up here, and may go on there."
    : "What is at work is stopped. The files that it has changed are kept.";
  return { question: `Cancel ${what}?`, effect, act: () => call("cancel", { id, force }).then(() => null) };
}

export function recover(id: string): Deed {
  const effect = "Its supervisor is gone. This makes its result from the logs and the files that it left.";
  return { question: "Recover this run?", effect, act: () => call("recover", { id }).then(() => null) };
}

export function resume(id: string): Deed {
  const effect = `The tasks that were cut short go on. ${spends}`;
  return { question: "Resume this flow?", effect, act: async () => (await call("flow_resume", { id })).warnings };
}

/** With no task, it is the checks on the merged result. */
export function retry(id: string, task: string): Deed {
  return {
    question: task ? `Retry ${task}?` : "Repeat the checks?",
    effect: task ? `It begins afresh, and what it blocked follows. ${spends}` : "They run on the merged result again. No task does.",
    act: async () => (await call("flow_retry", { id, task })).warnings,
  };
}
