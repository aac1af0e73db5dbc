import { Radio, SquareTerminal, Workflow } from "lucide-react";
import { Link } from "wouter";
import { useRead } from "../api/hooks";
import type { RosterAgent, Watched } from "../api/types.gen";
import { useParam } from "../parts/address";
import { Button } from "../parts/Button";
import { Empty } from "../parts/Empty";
import { baseName } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Loaded } from "../parts/Loaded";
import { Sentence } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { State } from "../parts/State";
import { Roster } from "./Roster";
import { facts, flowTitle, isFlow, runStanding, shortId, spent, time } from "./words";

const step = 20;

function moveFocus(by: number) {
  const rows = [...document.querySelectorAll<HTMLElement>(".live-row")];
  rows[Math.max(0, rows.findIndex((row) => row === document.activeElement) + by)]?.focus();
}

export function Overview() {
  const [wanted, setWanted] = useParam("ended", String(step), { replace: true });
  const ended = Math.min(Math.max(Number.parseInt(wanted) || step, step), 1000);
  const watch = useRead("watch", { ended }, { live: true, keep: true });
  useKeys([
    { key: "j", does: "Next run or flow", run: () => moveFocus(1) },
    { key: "k", does: "Previous run or flow", run: () => moveFocus(-1) },
  ]);
  return (
    <Screen title="Live">
      <Loaded query={watch}>
        {(data) => (
          <>
            <Roster agents={data.roster ?? []} />
            {data.going ? (
              <Rows title="Under way" rows={data.going} queued={queuedIn(data.roster)} />
            ) : (
              <Empty title="Nothing is under way" Icon={Radio}>
                <p>
                  <Link href="/new">Start work</Link> or <Link href="/pipelines">run a pipeline</Link>, and follow it here.
                </p>
              </Empty>
            )}
            {data.ended && <Rows title="Lately ended" rows={data.ended} />}
            {data.more && ended < 1000 && (
              <Button look="quiet" busy={watch.isPlaceholderData} onClick={() => setWanted(String(ended + 5 * step))}>
                Show more
              </Button>
            )}
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function queuedIn(roster: RosterAgent[] | null) {
  return roster?.flatMap((agent) => agent.runs ?? []).flatMap((run) => (run.queued ? [run.run_id] : []));
}

function Rows({ title, rows, queued }: { title: string; rows: Watched[]; queued?: string[] }) {
  return (
    <section className="stack" aria-label={title}>
      <h2>{title}</h2>
      <div className="panel live-rows">
        {rows.map((row) => (
          <Row key={row.id} row={row} queued={queued?.includes(row.id)} />
        ))}
      </div>
    </section>
  );
}

function Row({ row, queued }: { row: Watched; queued?: boolean }) {
  const Icon = isFlow(row.id) ? Workflow : SquareTerminal;
  const asks = row.attention === "question" || row.attention === "gate";
  const standing = runStanding(asks ? "needs_you" : queued ? "queued" : row.state, row.status, row.attention !== null);
  return (
    <Link href={`/live/${row.id}`} className="live-row">
      <State {...standing} />
      <span className="row">
        <Icon className="dim" />
        <strong className="cut">{isFlow(row.id) ? flowTitle(row.task, row.id) : row.task}</strong>
      </span>
      <span className="dim cut live-where">
        {facts(row.checkout && baseName(row.checkout), !isFlow(row.id) && row.harness)} · <code>{shortId(row.id)}</code>
      </span>
      <span className="dim cut live-doing">
        <Sentence text={facts(row.state !== "done" && row.attention, row.activity)} />
      </span>
      <span className="dim number cut live-spent">
        {facts(time(row.state === "done", row.started_at, row.elapsed_s), spent(row.total_tokens, row.cost_usd))}
      </span>
    </Link>
  );
}
