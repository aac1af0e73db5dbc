import { Graph, layout, type EdgeLabel, type GraphLabel, type NodeLabel, type Point } from "@dagrejs/dagre";

export const box = { width: 184, height: 54 };
const gap = { x: 52, y: 18 };

/** Each task's name, with the names of those that it needs. */
export type Shape = [name: string, needs: string[]][];

export interface Link {
  from: string;
  to: string;
  /** The middle of each gap through which it passes a column of tasks. */
  lanes: Point[];
}

export interface Layout {
  /** The top left corner of each task. */
  places: Map<string, Point>;
  links: Link[];
  width: number;
  height: number;
}

/** Splits a shape into the groups that no dependency joins, each in the plan's order. */
function groups(shape: Shape): Shape[] {
  const parent = new Map<string, string>();
  const root = (name: string): string => (parent.has(name) ? root(parent.get(name) ?? name) : name);
  for (const [name, needs] of shape) {
    needs.forEach((need) => root(need) !== root(name) && parent.set(root(name), root(need)));
  }
  return [...Map.groupBy(shape, ([name]) => root(name)).values()];
}

function layGroup(shape: Shape): Layout {
  // Numbers stand for names, since dagre keeps its nodes in plain objects.
  const keys = new Map(shape.map(([name], i) => [name, `n${i}`]));
  const key = (name: string) => keys.get(name) ?? "";
  const pairs = shape.flatMap(([to, needs]) => needs.map((from) => ({ from, to })));
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir: "LR", ranksep: gap.x, nodesep: gap.y, edgesep: 10 });
  keys.forEach((node) => graph.setNode(node, { ...box }));
  pairs.forEach(({ from, to }) => graph.setEdge(key(from), key(to), {}));
  layout(graph);
  const corner = ({ x = 0, y = 0 }: NodeLabel) => ({ x: x - box.width / 2, y: y - box.height / 2 });
  // Dagre's points alternate: between two columns, and in one.
  const lanes = (points: Point[] = []) => points.slice(1, -1).filter((_, i) => i % 2 === 1);
  return {
    places: new Map(shape.map(([name]) => [name, corner(graph.node(key(name)))])),
    links: pairs.map(({ from, to }) => ({ from, to, lanes: lanes(graph.edge(key(from), key(to)).points) })),
    width: graph.graph().width ?? 0,
    height: graph.graph().height ?? 0,
  };
}

/** Lays tasks out from left to right, and separate groups in rows. It leaves out needs that name no other task. */
export function lay(shape: Shape): Layout {
  const known = new Map(shape);
  const sound: Shape = [...known].map(([name, needs]) => [name, [...new Set(needs)].filter((need) => need !== name && known.has(need))]);
  const parts = groups(sound).map(layGroup);
  const area = parts.reduce((sum, part) => sum + (part.width + gap.x) * (part.height + gap.y), 0);
  const rowWidth = Math.min(Math.sqrt(area * 1.5), 4 * (box.width + gap.x));
  const whole: Layout = { places: new Map(), links: [], width: 0, height: 0 };
  let at = { x: 0, y: 0 };
  for (const part of parts) {
    if (at.x > 0 && at.x + part.width > Math.max(rowWidth, whole.width)) {
      at = { x: 0, y: whole.height + gap.y };
    }
    const moved = ({ x, y }: Point) => ({ x: x + at.x, y: y + at.y });
    part.places.forEach((place, name) => whole.places.set(name, moved(place)));
    whole.links.push(...part.links.map((link) => ({ ...link, lanes: link.lanes.map(moved) })));
    whole.width = Math.max(whole.width, at.x + part.width);
    whole.height = Math.max(whole.height, at.y + part.height);
    at = { x: at.x + part.width + gap.x, y: at.y };
  }
  return whole;
}

/** The task that is nearest to another in a direction. */
export function neighbour({ places }: Layout, name: string, toward: Point): string | undefined {
  const from = places.get(name) ?? { x: 0, y: 0 };
  const others = [...places].map(([other, { x, y }]) => {
    const ahead = (x - from.x) * toward.x + (y - from.y) * toward.y;
    const aside = Math.abs((x - from.x) * toward.y + (y - from.y) * toward.x);
    return { other, ahead, cost: toward.x === 0 ? ahead + 4 * aside : ahead + aside / 2 };
  });
  return others.filter(({ ahead }) => ahead > 1).sort((a, b) => a.cost - b.cost)[0]?.other;
}
