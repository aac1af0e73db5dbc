import { useReactFlow, useViewportStore } from "@xyflow/react";
import { useCallback, useEffect } from "react";
import { box, type Layout } from "./layout";

const margin = 24;
/** Below this, text is hard to read: a larger graph is panned instead. */
const readableZoom = 0.75;

/** Keeps the graph in view as its shape or its room changes, and the task named in view. Returns how to see all of it. */
export function useView(layout: Layout, name: string | undefined) {
  const { setViewport, getViewport } = useReactFlow();
  const width = useViewportStore((view) => view.width);
  const height = useViewportStore((view) => view.height);
  const fit = useCallback(
    (least: number) => {
      const zoom = Math.max(least, Math.min(1, (width - 2 * margin) / layout.width, (height - 2 * margin) / layout.height));
      const start = (room: number, size: number) => Math.round(Math.max(margin, (room - size * zoom) / 2));
      void setViewport({ x: start(width, layout.width), y: start(height, layout.height), zoom });
    },
    [layout, width, height, setViewport],
  );
  useEffect(() => fit(readableZoom), [fit]);
  useEffect(() => {
    const place = layout.places.get(name ?? "");
    if (place && width > 0) {
      const { x, y, zoom } = getViewport();
      const within = (now: number, at: number, size: number, room: number) =>
        Math.max(margin - at * zoom, Math.min(now, room - margin - (at + size) * zoom));
      void setViewport({ x: within(x, place.x, box.width, width), y: within(y, place.y, box.height, height), zoom });
    }
  }, [layout, name, width, height, getViewport, setViewport]);
  return () => fit(0.1);
}
