import { memo, useLayoutEffect, useRef } from "react";
import { Link } from "wouter";
import type { BoardList, BoardRow, TodoRow } from "../api/types.gen";
import { Answer } from "../parts/Answer";
import { Button } from "../parts/Button";
import { clock, duration, plural } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Sentence } from "../parts/Notice";
import { State } from "../parts/State";
import { placeName } from "./places";

const headings: Record<string, { title: string; tone: string } | undefined> = {
  needs_you: { title: "Needs you", tone: "warn" },
  ready: { title: "Ready", tone: "good" },
  under_way: { title: "Under way", tone: "busy" },
};

/** The row that last had the focus. It gets that back after Back, and when it moves to another group. */
let chosen = "";

function choose(id: string) {
  chosen = id;
}

const lines = () => [...document.querySelectorAll<HTMLElement>(".board-line")];

function move(by: number) {
  const all = lines();
  const at = all.findIndex((line) => line.parentElement?.contains(document.activeElement));
  all[at < 0 ? 0 : Math.max(0, at + by)]?.focus();
}

interface Props {
  list: BoardList;
  /** When it was read, which is at least once a minute. */
  readAt: number;
  loading: boolean;
  onMore: () => void;
}

export function Groups({ list, readAt, loading, onMore }: Props) {
  // To the minute, so that rows which have not changed are not drawn again.
  const now = readAt - (readAt % 60_000);
  useKeys([
    { key: "j", does: "Next row", run: () => move(1) },
    { key: "k", does: "Previous row", run: () => move(-1) },
    { key: "Enter", does: "Open the row", run: () => move(0) },
  ]);
  const returning = useRef(true);
  useLayoutEffect(() => {
    if (document.activeElement === document.body) {
      lines().find((line) => line.dataset.id === chosen)?.focus({ preventScroll: !returning.current });
    }
    returning.current = false;
  }, [list]);
  return list.groups?.map(({ name, rows, count }) => {
    const { title, tone } = headings[name] ?? { title: name };
    const more = count - (rows?.length ?? 0);
    return (
      <section key={name} className="board-group" aria-label={title} data-tone={tone}>
        <h2>
          {title} <span className="dim number">{count.toLocaleString("en")}</span>
        </h2>
        <ul className="panel">
          {rows?.map((row) => <Row key={row.work.id} row={row} all={list.places} now={now} />)}
        </ul>
        {more > 0 && (
          <Button look="quiet" busy={loading} onClick={onMore}>
            Show more of the other {more.toLocaleString("en")}
          </Button>
        )}
      </section>
    );
  });
}

/** Adds the next command, unless opening the row does as much. */
function detailOf({ detail, next, short_id: id }: TodoRow): string {
  const told = /^delegate (review|collect|status|logs|watch)\b/.test(next) || next === `delegate land ${id}` || detail?.includes("`");
  return [detail, !told && `Next: \`${next}\``].filter(Boolean).join(" · ");
}

const Row = memo(function Row({ row, all, now }: { row: BoardRow; all: string[] | null; now: number }) {
  const { work, questions, gates, places } = row;
  const asks = Boolean(questions?.length) || Boolean(gates?.length);
  const detail = detailOf(work);
  const age = (now - Date.parse(work.started_at ?? "")) / 1000;
  return (
    <li>
      <Link className="board-line" href={`/${work.ended ? "review" : "live"}/${work.id}`} data-id={work.id} onFocus={() => choose(work.id)}>
        <span className="board-state">
          <State state={work.state} />
        </span>
        <span className="board-title cut" title={work.title}>
          {work.title}
        </span>
        <span className="board-facts dim">
          <span className="board-evidence cut" title={work.evidence}>
            {asks ? "waits for your answer" : work.evidence !== work.state && work.evidence}
          </span>
          <span className="board-size number" title={plural(work.files, "file")}>
            {work.added + work.removed > 0 ? (
              <>
                <ins>+{work.added}</ins> <del>−{work.removed}</del>
              </>
            ) : (
              work.files > 0 && plural(work.files, "file")
            )}
          </span>
          <span className="board-place cut" title={places?.join("\n")}>
            {places?.map((place) => placeName(place, all ?? [])).join(" + ")}
          </span>
          <span className="board-id mono cut wide-only">{work.short_id}</span>
          <time className="board-age number" title={work.started_at ? `Started ${clock(work.started_at)}` : undefined}>
            {age >= 60 ? duration(age) : "now"}
          </time>
        </span>
        {detail && !asks && (
          <span className="board-detail dim" title={detail}>
            <Sentence text={detail} />
          </span>
        )}
      </Link>
      {questions?.map((question) => <Answer key={question.id} question={question} />)}
      {gates?.map((gate) => <Answer key={gate.gate_id} gate={gate} />)}
    </li>
  );
});
