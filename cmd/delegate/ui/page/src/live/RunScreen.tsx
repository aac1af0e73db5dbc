import { Link, useLocation } from "wouter";
import { useRead } from "../api/hooks";
import { Answer } from "../parts/Answer";
import { baseName } from "../parts/format";
import { Loaded } from "../parts/Loaded";
import { Notice } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { ReviewLink } from "./ReviewLink";
import { RunPane } from "./RunPane";
import { shortId } from "./words";

export function RunScreen({ id }: { id: string }) {
  const [, go] = useLocation();
  const query = useRead("watch_run", { id }, { live: true });
  const run = query.data;
  const bar = run && (
    <>
      <span className="dim">
        {run.checkout && `${baseName(run.checkout)} · `}
        <code title={id}>{shortId(id)}</code>
      </span>
      {run.parent && <Link href={`/live/${run.parent}`}>Earlier run</Link>}
      {run.flow_id && <Link href={`/live/${run.flow_id}?run=${id}`}>Its flow</Link>}
      {run.has_work && !run.flow_id && <ReviewLink id={id} />}
    </>
  );
  return (
    <Screen fill title={run?.task_id ?? run?.task.trim().split("\n", 1)[0]?.slice(0, 200) ?? "Run"} bar={bar}>
      <Loaded query={query}>
        {({ next, report }) => (
          <>
            {next && (
              <Notice>
                This work has gone on as <Link href={`/live/${next}`}>{shortId(next)}</Link>.
              </Notice>
            )}
            {report?.questions?.map((question) => (
              <Answer key={question.id} question={question} />
            ))}
            <section className="panel live-pane" aria-label="Run">
              <RunPane id={id} steers={!next} onSteered={(steered) => go(`/live/${steered}`)} />
            </section>
          </>
        )}
      </Loaded>
    </Screen>
  );
}
