import "@xyflow/react/base.css";
import "./graph.css";
import { Background, MarkerType, Panel, ReactFlow, ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { useCallback, useEffect, useMemo, useRef, useState, type CSSProperties, type KeyboardEvent } from "react";
import { Button } from "../parts/Button";
import { box, lay, neighbour, type Shape } from "./layout";
import { NeedEdge, type Need } from "./NeedEdge";
import { useSteady } from "./steady";
import { TaskNode, type GraphTask, type TaskBox } from "./TaskNode";
import { useView } from "./view";

export type { GraphTask };

/** In each pair, `to` needs `from`. */
export interface Editing {
  onConnect: (from: string, to: string) => void;
  onDisconnect: (from: string, to: string) => void;
  onDelete: (name: string) => void;
}

interface Props {
  tasks: GraphTask[];
  selected?: string;
  /** Gets "" for a click on the background. */
  onSelect: (name: string) => void;
  editing?: Editing;
}

const nodeTypes = { task: TaskNode };
const edgeTypes = { need: NeedEdge };
const arrow = { type: MarkerType.ArrowClosed, width: 14, height: 14 };
const directions: Partial<Record<string, { x: number; y: number }>> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/** Tasks, each to the right of those that it needs. It fills its parent, unless a rule sizes it by its --drawn height. */
export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

function Canvas({ tasks, selected = "", onSelect, editing }: Props) {
  // A change of state or text moves nothing.
  const shape = JSON.stringify(tasks.map(({ name, needs }) => [name, needs]));
  const layout = useMemo(() => lay(JSON.parse(shape) as Shape), [shape]);
  const frame = useRef<HTMLDivElement>(null);
  const [picked, setPicked] = useState<string>();
  const [linking, setLinking] = useState<string>();
  const { zoomIn, zoomOut } = useReactFlow();
  const showAll = useView(layout, selected);

  const tabStop = layout.places.has(selected) ? selected : tasks[0]?.name;
  const boxes = [...new Map(tasks.map((task) => [task.name, task])).values()].map((task): TaskBox => {
    const data = { task, chosen: task.name === selected, tabStop: task.name === tabStop, linking: task.name === linking };
    return { id: task.name, type: "task", position: layout.places.get(task.name) ?? { x: 0, y: 0 }, ...box, measured: box, data };
  });
  const needs = layout.links.map(({ from, to, lanes }): Need => {
    const className = from === selected || to === selected ? "graph-near" : "";
    const [id, ariaLabel] = [JSON.stringify([from, to]), `${to} needs ${from}`];
    return { id, type: "need", source: from, target: to, markerEnd: arrow, className, ariaLabel, data: { lanes } };
  });
  const nodes = useSteady(boxes);
  const edges = useSteady(needs).map((edge): Need => {
    const data = { lanes: edge.data?.lanes ?? [], remove: () => disconnect(edge.source, edge.target) };
    return editing && edge.id === picked ? { ...edge, className: "graph-picked", data } : edge;
  });
  // A new handler would have every task, or every arrow, drawn again.
  const chooser = useRef(choose);
  useEffect(() => {
    chooser.current = choose;
  });
  const onNodeClick = useCallback((_: unknown, { id }: TaskBox) => chooser.current(id), []);
  const onEdgeClick = useCallback((_: unknown, { id }: Need) => setPicked(id), []);
  const joined = (from: string, to: string) => layout.links.some((link) => link.from === from && link.to === to);

  function disconnect(from: string, to: string) {
    setPicked(undefined);
    editing?.onDisconnect(from, to);
    frame.current?.focus();
  }

  function connect(from: string, to: string) {
    if (from !== to && !joined(from, to)) {
      editing?.onConnect(from, to);
    }
  }

  function choose(name: string) {
    if (linking !== undefined && name !== "") {
      (joined(linking, name) ? disconnect : connect)(linking, name);
    }
    setLinking(undefined);
    setPicked(undefined);
    onSelect(name);
  }

  function onKeyDown(event: KeyboardEvent) {
    const focused = event.target instanceof HTMLElement ? event.target.dataset.task : undefined;
    const toward = directions[event.key];
    const removes = ["Delete", "Backspace"].includes(event.key) && !event.repeat;
    const removeEdge = edges.find((edge) => edge.id === picked)?.data?.remove;
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    } else if (toward) {
      const next = (focused === undefined ? tabStop : neighbour(layout, focused, toward)) ?? focused ?? "";
      frame.current?.querySelector<HTMLElement>(`[data-task="${CSS.escape(next)}"]`)?.focus({ preventScroll: true });
      setPicked(undefined);
      onSelect(next);
    } else if (removes && removeEdge) {
      removeEdge();
    } else if (removes && editing && focused !== undefined) {
      editing.onDelete(focused);
      frame.current?.focus();
    } else if (event.key === "c" && editing && focused !== undefined) {
      setLinking(focused);
    } else if (event.key === "Escape" && (linking ?? picked) !== undefined) {
      setLinking(undefined);
      setPicked(undefined);
    } else {
      return;
    }
    event.preventDefault();
  }

  return (
    <div
      ref={frame}
      className="graph"
      role="group"
      aria-label="Tasks"
      tabIndex={-1}
      data-editing={Boolean(editing)}
      style={{ "--drawn": `${layout.height}px` } as CSSProperties}
      onKeyDown={onKeyDown}
    >
      <ReactFlow<TaskBox, Need>
        {...{ nodes, edges, nodeTypes, edgeTypes, onNodeClick }}
        onPaneClick={() => choose("")}
        onEdgeClick={editing && onEdgeClick}
        onConnect={({ source, target }) => connect(source, target)}
        onConnectEnd={(event, { fromHandle, isValid }) => {
          // The whole of a task takes a drop, not only its handle.
          const { clientX = 0, clientY = 0 } = ("changedTouches" in event ? event.changedTouches[0] : event) ?? {};
          const onto = document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
          if (!isValid && fromHandle && onto !== undefined) {
            const [from, to] = fromHandle.type === "source" ? [fromHandle.nodeId, onto] : [onto, fromHandle.nodeId];
            connect(from, to);
          }
        }}
        nodesConnectable={Boolean(editing)}
        connectOnClick={false}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        panOnScroll
        zoomOnDoubleClick={false}
        minZoom={0.1}
        maxZoom={1.5}
        defaultMarkerColor={null}
        proOptions={{ hideAttribution: true }}
      >
        <Background gap={18} />
        <Panel position="bottom-right" className="graph-zoom panel">
          <Button look="quiet" Icon={Minus} aria-label="Zoom out" onClick={() => void zoomOut()} />
          <Button look="quiet" Icon={Plus} aria-label="Zoom in" onClick={() => void zoomIn()} />
          <Button look="quiet" Icon={Maximize} aria-label="Show all tasks" onClick={showAll} />
        </Panel>
        {editing && (
          <Panel position="bottom-left" className="graph-hint dim wide-only" role="status">
            {linking === undefined
              ? "Drag from a dot, or press c, to connect. Delete removes a task or an arrow."
              : `Choose the task that needs ${linking}, or no longer does, and press Enter. Esc leaves it.`}
          </Panel>
        )}
      </ReactFlow>
    </div>
  );
}
