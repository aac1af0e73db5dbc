import { useVirtualizer } from "@tanstack/react-virtual";
import { Code, FlaskConical, ListTree } from "lucide-react";
import { use, useCallback, useEffect, useMemo, useRef, useState, type MouseEvent, type ReactNode } from "react";
import "react-diff-view/style/index.css";
import type { Finding } from "../api/types.gen";
import { useParam } from "../parts/address";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { plural, visible } from "../parts/format";
import { useKeys } from "../parts/keys";
import "./diff.css";
import { FileBar } from "./FileBar";
import { Lines } from "./Lines";
import { Notes, Writing } from "./NoteList";
import { placeNotes } from "./notes";
import { numberOf, quoteOf, type File, type Line } from "./patch";
import { rowsOf, type Layout, type Row } from "./rows";
import { Tree } from "./Tree";

export type Jump = (file: File, line?: Line) => void;

interface Props {
  files: File[];
  findings: Finding[];
  layout: Layout;
  /** What stands above the files, and scrolls away with them. */
  top: (jump: Jump) => ReactNode;
}

/** Keeps a selection to the side that it begins on, so that what is copied is one version's code. */
function selectOneSide({ target, currentTarget }: MouseEvent<HTMLElement>) {
  const twoSided = ".diff-split .diff-code:not(:nth-child(2):last-child)";
  const cell = target instanceof Element ? target.closest<HTMLTableCellElement>(twoSided) : null;
  currentTarget.dataset.column = String(cell?.cellIndex ?? "");
}

/** The files of a patch and their tree. Only the rows near the window are drawn. */
export function Changes({ files, findings, layout, top }: Props) {
  const writing = use(Writing);
  const [comments, version, setOpen] = [writing?.pad.shown, writing?.version ?? "", writing?.pad.setOpen];
  const rows = useMemo(() => rowsOf(files, layout), [files, layout]);
  const { places, counts } = useMemo(() => placeNotes(files, findings, comments ?? [], version), [files, findings, comments, version]);
  const [cursor, setCursor] = useState<Line>();
  const [picking, setPicking] = useState(false);
  const [picked, setPicked] = useParam("file");
  const box = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => box.current,
    estimateSize: useCallback((i: number) => rows[i]?.height ?? 0, [rows]),
    getItemKey: useCallback((i: number) => rows[i]?.key ?? i, [rows]),
    overscan: 2,
  });
  const items = list.getVirtualItems();
  const first = items.find((item) => item.end > (list.scrollOffset ?? 0) + 1)?.index ?? 0;
  const current = rows[first]?.file;

  const rowOf = (line?: Line) => (line ? rows.findIndex((row) => row.kind === "lines" && row.lines.includes(line)) : -1);
  const inSight = (at: number) => at >= first && at <= (list.range?.endIndex ?? 0);
  const jump: Jump = (file, line) => {
    list.scrollToIndex(line ? rowOf(line) : rows.findIndex((row) => row.file === file), { align: line ? "center" : "start" });
    setCursor(line);
    box.current?.focus({ preventScroll: true });
  };
  const pick = (file: File) => {
    setPicking(false);
    if (file.path !== picked) {
      setPicked(file.path);
    }
    jump(file);
  };
  const comment = useCallback(
    (file?: File, line?: Line) => {
      const place = { path: file?.path ?? "", line: line ? numberOf(line) : 0, quote: file && line ? quoteOf(file, line) : null };
      setOpen?.({ id: crypto.randomUUID(), version, text: "", ...place });
      setCursor(line);
      requestAnimationFrame(() => box.current?.querySelector("article:has(textarea)")?.scrollIntoView({ block: "nearest" }));
    },
    [setOpen, version],
  );
  const onComment = setOpen && comment;
  const commentOnWhole = () => {
    list.scrollToOffset(0);
    comment();
  };

  const stepLine = (by: number) => {
    const at = rowOf(cursor);
    const lines = rows.slice(inSight(at) ? 0 : first).flatMap((row) => (row.kind === "lines" ? row.lines : []));
    const next = lines[cursor && inSight(at) ? lines.indexOf(cursor) + by : 0] ?? cursor;
    if (next && !items.some((item) => item.index === rowOf(next))) {
      list.scrollToIndex(rowOf(next));
    }
    setCursor(next);
  };
  const stepFile = (by: number) => {
    const at = rows.findIndex((row, i) => i > first && row.kind === "file");
    const file = rows[by > 0 ? at : rows.findLastIndex((row, i) => i < first && row.kind === "file")]?.file;
    if (file) {
      jump(file);
    } else if (by < 0) {
      list.scrollToOffset(0);
    }
  };
  const commentAtCursor = () => (inSight(rowOf(cursor)) ? comment(rows[rowOf(cursor)]?.file, cursor) : commentOnWhole());
  useKeys([
    { key: "j", does: "Next line", run: () => stepLine(1) },
    { key: "k", does: "Previous line", run: () => stepLine(-1) },
    { key: "]", does: "Next file", run: () => stepFile(1) },
    { key: "[", does: "Previous file", run: () => stepFile(-1) },
    // The browser's own End stops short, since rows grow as they are measured.
    { key: "End", does: "Go to the end", run: () => list.scrollToIndex(rows.length - 1, { align: "end" }) },
    { key: "f", does: "Choose a file", run: () => setPicking(true) },
    ...(writing ? [{ key: "c", does: "Comment on the line", run: commentAtCursor }] : []),
    ...(writing ? [{ key: "C", does: "Comment on the whole", run: commentOnWhole }] : []),
  ]);

  useEffect(() => box.current?.focus({ preventScroll: true }), []);
  useEffect(() => {
    box.current?.querySelector(".diff-code-selected")?.scrollIntoView({ block: "nearest" });
  }, [cursor]);
  // The address says which file to show. Another layout has other rows, so the file that was in sight is found again.
  const sight = useRef({ picked: "", layout, current });
  useEffect(() => {
    const was = sight.current;
    sight.current = { picked, layout, current };
    const file = was.picked === picked ? was.current : files.find((file) => file.path === picked);
    if (was.picked !== picked || (was.layout !== layout && file)) {
      list.scrollToIndex(file ? rows.findIndex((row) => row.file === file) : 0, { align: "start" });
    }
  }, [picked, layout, current, files, rows, list]);

  const draw = (row: Row) => {
    switch (row.kind) {
      case "top":
        return (
          <div className="review-top">
            {top(jump)}
            <Notes notes={places.get("whole")} />
          </div>
        );
      case "side":
        return (
          <h2 className="review-side row">
            {row.test ? <FlaskConical /> : <Code />}
            {row.test ? "Tests" : "Code"}
            <span className="dim">{plural(row.count, "file") + (row.test ? " that the checks rest on" : "")}</span>
          </h2>
        );
      case "file":
        return (
          <>
            <FileBar file={row.file} onComment={onComment} />
            <Notes notes={places.get(row.file)} />
          </>
        );
      case "heading":
        return <div className="review-heading mono cut">{visible(row.text)}</div>;
      case "lines":
        return (
          <Lines
            file={row.file}
            lines={row.lines}
            layout={layout}
            places={places}
            scrolling={list.isScrolling}
            cursor={row.lines.find((line) => line === cursor)}
            onComment={onComment}
          />
        );
      case "end":
        return null;
    }
  };
  const tree = <Tree files={files} counts={counts} current={current ?? rows[first + 1]?.file} onPick={pick} />;
  return (
    <div className="review-changes">
      {files.length > 0 && <div className="review-aside wide-only">{tree}</div>}
      <div className="review-pane">
        {current && rows[first]?.kind !== "end" && (
          <div className="review-pinned">
            <FileBar file={current} />
          </div>
        )}
        <div
          ref={box}
          className="review-scroll"
          tabIndex={0}
          role="region"
          aria-label="Changes"
          data-writing={writing !== null}
          onMouseDown={selectOneSide}
        >
          <div style={{ height: list.getTotalSize() }}>
            {items.map(({ key, index, start }) => (
              <div key={key} ref={list.measureElement} data-index={index} data-kind={rows[index]?.kind} style={{ top: start }}>
                {rows[index] && draw(rows[index])}
              </div>
            ))}
          </div>
        </div>
        {files.length > 1 && <Button className="review-pick" Icon={ListTree} aria-label="Files" onClick={() => setPicking(true)} />}
      </div>
      {picking && (
        <Dialog title="Files" onClose={() => setPicking(false)}>
          {tree}
        </Dialog>
      )}
    </div>
  );
}
