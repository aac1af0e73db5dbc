import type { Flow, ItemReport, TaskReport } from "../api/types.gen";
import { Graph, type GraphTask } from "../graph/Graph";
import { useParam } from "../parts/address";
import { Choice } from "../parts/Field";
import { clock } from "../parts/format";
import { currentAttempt, facts, taskStanding } from "./words";

/** Stands for the checks on the merged result, as in a flow's `logs`. No task can have this name. */
export const checksName = "(verify)";

const scopes = [
  ["item", "This item"],
  ["all", "All"],
] as const;

function node(task: TaskReport, flow: Flow): GraphTask {
  const attempt = currentAttempt(task);
  const count = task.attempts?.length ?? 0;
  const agent = attempt?.agent ?? attempt?.harness ?? task.harnesses?.[0];
  const detail = task.waiting_until ? `until ${clock(task.waiting_until)}` : facts(agent, count > 1 && `${count} runs`);
  return { name: task.name, needs: task.needs ?? [], detail, ...taskStanding(task, flow) };
}

function checks(flow: Flow, nodes: GraphTask[]): GraphTask {
  const needed = new Set(nodes.flatMap((task) => task.needs));
  const needs = nodes.map((task) => task.name).filter((name) => !needed.has(name));
  return { name: checksName, needs, detail: "all, merged", state: flow.status === "successful" ? "passed" : (flow.status ?? flow.state) };
}

interface Props {
  flow: Flow;
  item?: ItemReport;
  selected?: string;
  onSelect: (name: string) => void;
}

/** Of a backlog it draws one item, with the tasks of other items that it needs or that need it. */
export function TaskGraph({ flow, item, selected, onSelect }: Props) {
  const [scope, setScope] = useParam("graph", "item", { replace: true });
  const backlog = (flow.items?.length ?? 0) > 1;
  const all = (flow.tasks ?? []).map((task) => node(task, flow));
  const own = new Set(item?.tasks);
  const needed = new Set(all.flatMap((task) => (own.has(task.name) ? task.needs : [])));
  const near = ({ name, needs }: GraphTask) => own.has(name) || needed.has(name) || needs.some((need) => own.has(need));
  const tasks = backlog && item && scope !== "all" ? all.filter(near) : all;
  return (
    <div className="live-graph">
      <Graph tasks={flow.verify_run_id ? [...tasks, checks(flow, tasks)] : tasks} selected={selected} onSelect={onSelect} />
      {backlog && <Choice label="Graph" options={scopes} value={scope === "all" ? "all" : "item"} onChange={setScope} />}
    </div>
  );
}
