import { ListTodo, Plus, SearchX } from "lucide-react";
import { useRef } from "react";
import { Link, useLocation, useSearch } from "wouter";
import { useChange, useRead } from "../api/hooks";
import type { BoardItems, BoardList } from "../api/types.gen";
import { useParam } from "../parts/address";
import { Button } from "../parts/Button";
import { Empty } from "../parts/Empty";
import { plural } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Loaded } from "../parts/Loaded";
import { Notice, Problem, Warnings } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import "./board.css";
import { Groups } from "./Groups";
import { placeName } from "./places";
import { Pulls } from "./Pulls";
import { Start } from "./Start";

/** How many more rows of each group are drawn at a time. */
const step = 50;

export default function Board() {
  const [path, go] = useLocation();
  const search = useSearch();
  const [text, setText] = useParam("q", "", { replace: true });
  const [repo, setRepo] = useParam("repo");
  const [asked, setMost] = useParam("most", String(step), { replace: true });
  const most = Math.max(step, Number(asked) | 0);
  const board = useRead("board", { text, repo, most }, { live: "state", keep: true });
  const start = useChange("startWork");
  const filter = useRef<HTMLInputElement>(null);
  const goTo = (to: string) => go(to + location.search, { replace: path === "/new" });
  useKeys([
    { key: "n", does: "Start new work", run: () => goTo("/new") },
    { key: "/", does: "Filter", run: () => filter.current?.select() },
  ]);
  const places = [...new Set([...(board.data?.places ?? []), repo])].filter(Boolean);
  const bar = (
    <>
      {(board.data?.all !== 0 || search) && (
        <input
          ref={filter}
          type="search"
          className="board-filter"
          aria-label="Filter"
          placeholder="Filter"
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" || event.key === "ArrowDown") {
              event.preventDefault();
              document.querySelector<HTMLElement>(".board-line")?.focus();
            } else if (event.key === "Escape" && !text) {
              event.currentTarget.blur();
            }
          }}
        />
      )}
      {(places.length > 1 || repo) && (
        <select className="board-filter" aria-label="Repository" value={repo} onChange={(event) => setRepo(event.target.value)}>
          <option value="">All repositories</option>
          {places.map((place) => (
            <option key={place} value={place}>
              {placeName(place, places)}
            </option>
          ))}
        </select>
      )}
      <Button look="main" Icon={Plus} hint="n" onClick={() => goTo("/new")}>
        New work
      </Button>
    </>
  );
  return (
    <Screen title="Board" bar={bar}>
      {start.data && <Started items={start.data} onDismiss={start.reset} />}
      {path === "/" && start.isPending && <Notice tone="busy">Starting work…</Notice>}
      {path === "/" && start.error && <Problem error={new Error(`The work did not start: ${start.error.message}`)} />}
      {board.data?.has_pulls && <Pulls />}
      <Loaded query={board}>
        {(list) => (
          <>
            <Groups list={list} readAt={board.dataUpdatedAt} loading={board.isPlaceholderData} onMore={() => setMost(String(most * 2))} />
            {!list.groups?.length && <Nothing list={list} onStart={() => goTo("/new")} />}
            {list.finished > 0 && (
              <p className="dim">
                {list.finished.toLocaleString("en")} more finished in the last day, with nothing to land. <Link href="/live">See runs</Link>
              </p>
            )}
          </>
        )}
      </Loaded>
      {path === "/new" && (
        <Start
          preferred={repo}
          onClose={() => goTo("/")}
          start={start}
          onStarted={() => {
            // A filter could hide what has just begun.
            if (location.pathname === "/new") {
              go("/", { replace: true });
            }
          }}
        />
      )}
    </Screen>
  );
}

function Started({ items, onDismiss }: { items: BoardItems; onDismiss: () => void }) {
  return (
    <div className="stack">
      <Notice tone="good">
        <div className="row">
          <span className="grow">
            Started {plural(items.titles?.length ?? 0, "item")}. <Link href={`/live/${items.flow_id ?? ""}`}>Watch</Link>
          </span>
          <Button look="quiet" onClick={onDismiss}>
            Dismiss
          </Button>
        </div>
      </Notice>
      <Warnings list={items.warnings} />
    </div>
  );
}

function Nothing({ list, onStart }: { list: BoardList; onStart: () => void }) {
  if (list.all > 0) {
    return (
      <Empty title="Nothing matches" Icon={SearchX}>
        <Link href="/">Clear the filter, and show {plural(list.all, "row")}</Link>
      </Empty>
    );
  }
  return (
    <Empty title="Nothing to do" Icon={ListTodo}>
      <p>Give an agent a task, or paste a backlog. It works in a copy of your repository, and the result waits here for your review.</p>
      <Button look="main" Icon={Plus} onClick={onStart}>
        Start work
      </Button>
      <p>
        In a new repository, run <code>delegate init</code> first: it finds the checks that work must pass.
      </p>
    </Empty>
  );
}
