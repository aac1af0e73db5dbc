import { RotateCw } from "lucide-react";
import type { Attempt, Flow, ItemReport, TaskReport } from "../api/types.gen";
import { clock } from "../parts/format";
import { Sentence } from "../parts/Notice";
import { Confirm } from "./Confirm";
import { retry } from "./deeds";
import { RunPane } from "./RunPane";
import { attemptStanding, currentAttempt, facts } from "./words";

const causes: Record<NonNullable<Attempt["cause"]>, string> = {
  check: "after a check",
  original_tests: "restoring tests",
  failure: "after a failure",
  lost: "after a crash",
  cut_off: "after losing its pod",
  out_of_memory: "after running out of memory",
  host: "on another host",
  fallback: "as a fallback",
  findings: "after findings",
  limit: "after a limit",
  login: "after a login",
  ownership: "after a clash",
  conflict: "on the new tip",
  steer: "steered",
  edit: "with your edits",
  resume: "resumed",
};

interface Props {
  flow: Flow;
  task: TaskReport;
  item?: ItemReport;
  run: string | null;
  /** Gets no run for whichever is current. */
  onAttempt: (run?: string) => void;
}

export function TaskPane({ flow, task, item, run, onAttempt }: Props) {
  const attempts = task.attempts ?? [];
  const shown = attempts.find((attempt) => attempt.run_id === run) ?? currentAttempt(task);
  const atGate = flow.gates?.some((gate) => gate.task === task.name);
  const stuck = (task.state === "failed" || task.state === "blocked") && task.reason !== "dependency" && !atGate;
  const waits = task.state === "pending" && task.needs?.length ? `It waits for ${task.needs.join(", ")}.` : "";
  // The run's own headline says as much.
  const detail = task.detail === shown?.status_reason ? "" : task.detail;
  const why = task.waiting_until ? `A usage limit holds it up until ${clock(task.waiting_until)}.` : (detail ?? waits);
  const races = attempts.some((attempt) => attempt.candidate > 1);
  return (
    <section className="live-task-pane" aria-label="Task">
      <div className="live-head stack">
        <div className="row wrap">
          <h2 className="cut">{task.name}</h2>
          <div className="live-attempts row wrap grow" role="group" aria-label="Attempts">
            {attempts.length > 1 &&
              attempts.map((attempt, i) => (
                <button
                  key={attempt.run_id}
                  type="button"
                  aria-pressed={attempt === shown}
                  title={attemptStanding(attempt).state}
                  onClick={() => onAttempt(attempt === currentAttempt(task) ? undefined : attempt.run_id)}
                >
                  <span className="live-dot" data-tone={attemptStanding(attempt).tone} />
                  {i + 1} {facts(attempt.agent ?? attempt.harness, attempt.cause && causes[attempt.cause], races && attempt.won && "won")}
                </button>
              ))}
          </div>
          <Confirm label="Retry" Icon={RotateCw} hint="r" deed={stuck && retry(flow.flow_id ?? "", task.name)} />
        </div>
        {why && (
          <p className="live-activity dim">
            <Sentence text={why} />
          </p>
        )}
      </div>
      {shown ? (
        <RunPane
          id={shown.run_id}
          steers={!attempts.some((attempt) => attempt.retry_of === shown.run_id)}
          hearer={item && `the builder of ${item.name}`}
          onSteered={() => onAttempt()}
        />
      ) : (
        <p className="live-none dim">It has not run.</p>
      )}
    </section>
  );
}
