import { memo, useEffect, useMemo, useState, type ReactNode } from "react";
import { Diff, getChangeKey, type ChangeEventArgs } from "react-diff-view";
import { hunkOf, isColoured, tokensOf } from "./colour";
import { Notes } from "./NoteList";
import type { Places } from "./notes";
import type { File, Line } from "./patch";
import type { Layout } from "./rows";

interface Props {
  file: File;
  lines: Line[];
  layout: Layout;
  places: Places;
  scrolling: boolean;
  cursor?: Line;
  onComment?: (file: File, line: Line) => void;
}

/** Lines that are scrolled past sooner are never coloured. A time would not do: slow frames would then be given more work. */
const colourAfterFrames = 3;

/** A few lines of a hunk, with their notes. */
export const Lines = memo(function Lines({ file, lines, layout, places, scrolling, cursor, onComment }: Props) {
  const [stayed, setStayed] = useState<Line[]>();
  useEffect(() => {
    if (lines.every(isColoured)) {
      return;
    }
    let frame = 0;
    const wait = (left: number) => {
      frame = requestAnimationFrame(() => (left > 1 ? wait(left - 1) : setStayed(lines)));
    };
    wait(colourAfterFrames);
    return () => cancelAnimationFrame(frame);
  }, [lines]);
  const ready = !scrolling || stayed === lines || lines.every(isColoured);
  const tokens = useMemo(() => (ready ? tokensOf(lines) : null), [lines, ready]);
  const hunks = useMemo(() => [hunkOf(lines.map((line) => line.change))], [lines]);
  const gutterEvents = useMemo(() => {
    const onClick = ({ change }: ChangeEventArgs) => lines.forEach((line) => line.change === change && onComment?.(file, line));
    return { onClick };
  }, [file, lines, onComment]);
  const widgets: Record<string, ReactNode> = {};
  for (const line of lines.filter((line) => line.unended === true || places.has(line))) {
    widgets[getChangeKey(line.change)] = (
      <>
        {line.unended && <div className="review-unended dim">No line break at the end of the file</div>}
        <Notes notes={places.get(line)} onLine />
      </>
    );
  }
  return (
    <Diff
      diffType={file.kind}
      viewType={file.kind === "modify" ? layout : "split"}
      hunks={hunks}
      tokens={tokens}
      widgets={widgets}
      gutterEvents={gutterEvents}
      selectedChanges={cursor ? [getChangeKey(cursor.change)] : []}
    />
  );
});
