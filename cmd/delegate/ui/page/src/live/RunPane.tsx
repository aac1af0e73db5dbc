import { LifeBuoy, CircleStop } from "lucide-react";
import { useShown } from "../api/feed";
import { useRead } from "../api/hooks";
import { useParam } from "../parts/address";
import { Choice } from "../parts/Field";
import { useKeys } from "../parts/keys";
import { Loaded } from "../parts/Loaded";
import { Problem, Sentence } from "../parts/Notice";
import { State } from "../parts/State";
import { Confirm } from "./Confirm";
import { cancel, recover } from "./deeds";
import { Steer } from "./Steer";
import { Transcript } from "./Transcript";
import { facts, runStanding, spent, time } from "./words";

const views = [
  ["transcript", "Transcript"],
  ["stderr", "Stderr"],
  ["task", "Task"],
] as const;

interface Props {
  id: string;
  /** False once a later run has taken over. */
  steers: boolean;
  /** Who hears a steer, if not its own agent. */
  hearer?: string;
  onSteered: (id: string) => void;
}

/** One run: how it stands, what can be done to it, and its logs. */
export function RunPane({ id, steers, hearer, onSteered }: Props) {
  const query = useRead("watch_run", { id }, { live: true, keep: true });
  const tabShown = useShown();
  const [view, setView] = useParam("log", "transcript", { replace: true });
  const shown = Math.max(0, views.findIndex(([name]) => name === view));
  useKeys([{ key: "t", does: "Transcript, stderr or task", run: () => setView(views[(shown + 1) % views.length]?.[0] ?? "") }]);
  return (
    <Loaded query={query}>
      {({ report, ...run }) => {
        if (!report) {
          return null;
        }
        const { state, host, run_id } = report;
        const ended = state === "done";
        const standing = runStanding(state, report.status, Boolean(report.shortfall), report.provenance === "steered");
        const target = steers && report.harness !== "exec" && { id: run_id, ended, remote: Boolean(host) };
        const stop = !ended && cancel(run_id, "this run", state === "unreachable");
        const took = time(ended, run.started_at, report.elapsed_s);
        return (
          <>
            <div className="live-head stack">
              <div className="row wrap">
                <State {...(report.execution?.progress_state === "queued" && !ended ? { state: "queued" } : standing)} />
                <span className="dim cut live-facts">
                  {facts(run.agent, run.model, host && `on ${host}`, took, spent(run.total_tokens, run.cost_usd))}
                </span>
                <Choice label="Log" options={views} value={views[shown]?.[0] ?? "transcript"} onChange={setView} />
                <Steer target={target} who={hearer ?? run.task_id ?? run.agent} onSent={onSteered} />
                <Confirm label="Recover" Icon={LifeBuoy} deed={state === "lost" && recover(run_id)} />
                <Confirm label="Cancel run" Icon={CircleStop} hint="x" danger deed={stop} />
              </div>
              <p className={standing.tone === "busy" ? "live-activity cut dim" : "live-activity"}>
                <Sentence text={run.activity} />
              </p>
              {host && !run.has_result && tabShown && <Fetch id={run_id} />}
            </div>
            {view === "task" ? (
              <pre className="live-log live-task prose" tabIndex={0} aria-label="Task">
                {run.task}
              </pre>
            ) : (
              <Transcript key={run_id + view} id={run_id} stderr={view === "stderr"} ended={run.has_result} />
            )}
          </>
        );
      }}
    </Loaded>
  );
}

/** Has the server bring a run's logs from its host for as long as this is drawn. */
function Fetch({ id }: { id: string }) {
  return <Problem error={useRead("log_fetch", { id }).error} />;
}
