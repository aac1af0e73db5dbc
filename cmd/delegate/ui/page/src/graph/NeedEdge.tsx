import type { Point } from "@dagrejs/dagre";
import { BaseEdge, EdgeLabelRenderer, type Edge, type EdgeProps } from "@xyflow/react";
import { X } from "lucide-react";
import { Button } from "../parts/Button";
import { box } from "./layout";

export type Need = Edge<{ lanes: Point[]; remove?: () => void }, "need">;

function curve(from: Point, to: Point) {
  const pull = Math.min(Math.max(Math.abs(to.x - from.x) / 2, 20), 80);
  return `C ${from.x + pull} ${from.y} ${to.x - pull} ${to.y} ${to.x} ${to.y}`;
}

/** A dependency. It goes round the tasks in between, so that it never seems to join them. */
export function NeedEdge({ source, target, sourceX, sourceY, targetX, targetY, markerEnd, data }: EdgeProps<Need>) {
  const end = { x: targetX, y: targetY };
  const lanes = targetX > sourceX ? (data?.lanes ?? []) : [];
  let at = { x: sourceX, y: sourceY };
  let path = `M ${at.x} ${at.y}`;
  for (const { x, y } of lanes) {
    path += `${curve(at, { x: x - box.width / 2, y })} h ${box.width}`;
    at = { x: x + box.width / 2, y };
  }
  const middle = lanes[0] ?? { x: (sourceX + targetX) / 2, y: (sourceY + targetY) / 2 };
  return (
    <>
      <BaseEdge path={path + curve(at, end)} markerEnd={markerEnd} />
      {data?.remove && (
        <EdgeLabelRenderer>
          <Button
            className="graph-remove nopan"
            Icon={X}
            aria-label={`Remove the need of ${target} for ${source}`}
            style={{ left: middle.x, top: middle.y }}
            onClick={data.remove}
          />
        </EdgeLabelRenderer>
      )}
    </>
  );
}
