import { Handle, Position, type Node, type NodeProps } from "@xyflow/react";
import { TriangleAlert } from "lucide-react";
import { State, toneOf, type Tone } from "../parts/State";

export interface GraphTask {
  name: string;
  needs: string[];
  /** The second line, such as its agent. */
  detail?: string;
  state?: string;
  /** By default that of its state. */
  tone?: Tone;
  /** What is wrong with it. It is then marked, and shows this in place of its detail. */
  fault?: string;
}

export type TaskBox = Node<{ task: GraphTask; chosen: boolean; tabStop: boolean; linking: boolean }, "task">;

export function TaskNode({ data: { task, chosen, tabStop, linking }, isConnectable }: NodeProps<TaskBox>) {
  const { name, state, fault, detail } = task;
  const tone = fault ? "bad" : (task.tone ?? toneOf(state ?? ""));
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      <button
        type="button"
        className="graph-task"
        data-task={name}
        data-tone={tone}
        data-linking={linking}
        aria-pressed={chosen}
        aria-invalid={Boolean(fault)}
        tabIndex={tabStop ? 0 : -1}
        title={[name, fault ?? detail].join("\n")}
      >
        <span className="row">
          <strong className="cut grow">{name}</strong>
          {fault && <TriangleAlert className="toned" aria-label="At fault" />}
        </span>
        <span className="row">
          {state && <State state={state} tone={tone} />}
          <small className={fault ? "cut toned" : "cut dim"}>{fault ?? detail}</small>
        </span>
      </button>
      <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
    </>
  );
}
