import { Play, RotateCw, CircleStop } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import { useRead } from "../api/hooks";
import type { Flow, LiveFlow, TaskReport } from "../api/types.gen";
import { Answer } from "../parts/Answer";
import { Empty } from "../parts/Empty";
import { baseName, clock } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Loaded } from "../parts/Loaded";
import { Notice, Sentence, Warnings } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { State, toneOf } from "../parts/State";
import { Confirm } from "./Confirm";
import { cancel, resume, retry } from "./deeds";
import { ItemBar, Items } from "./Items";
import { ReviewLink } from "./ReviewLink";
import { checksName, TaskGraph } from "./TaskGraph";
import { RunPane } from "./RunPane";
import { TaskPane } from "./TaskPane";
import { facts, flowTitle, shortId, spent, taskStanding, time } from "./words";

/** A flow, or with an item's id that item alone. */
export default function FlowScreen({ id }: { id: string }) {
  const query = useRead("watch_flow", { id }, { live: "state" });
  const flow = query.data?.report;
  return (
    <Screen fill title={flowTitle(query.data?.title, id)} bar={flow && <Bar id={id} flow={flow} />}>
      <Loaded query={query}>{(data) => data.report && <Body id={id} flow={data.report} data={data} />}</Loaded>
    </Screen>
  );
}

const checksFailed = (flow: Flow) => flow.status === "failed" && flow.verify_run_id !== null;

function Bar({ id, flow }: { id: string; flow: Flow }) {
  const ended = flow.state === "done";
  const items = flow.items ?? [];
  const isItem = id !== flow.flow_id;
  const what = isItem ? "item" : "flow";
  const heldUp = flow.tasks?.some((task) => task.state === "blocked" && ["limit", "login", "until"].includes(task.reason ?? ""));
  const paused = items.length > 0 ? items.some((item) => item.paused) : flow.status === "abandoned" || heldUp === true;
  const resumable = paused || flow.state === "lost" || flow.state === "open";
  const used = spent(flow.tokens.total || null, flow.cost_usd);
  const only = items.length === 1 ? items[0] : undefined;
  return (
    <>
      <State state={only?.ended ? only.state : (flow.status ?? flow.state)} />
      <span className="dim">
        {facts(flow.checkout && baseName(flow.checkout), time(ended, flow.started_at, flow.elapsed_s), used)}
        {" · "}
        <code title={id}>{shortId(id)}</code>
      </span>
      {isItem && <Link href={`/live/${flow.flow_id ?? ""}`}>Its flow</Link>}
      <Confirm label="Resume" Icon={Play} hint="R" deed={resumable && resume(id)} />
      <Confirm label="Repeat checks" Icon={RotateCw} deed={checksFailed(flow) && retry(id, "")} />
      <Confirm label={`Cancel ${what}`} Icon={CircleStop} hint="X" danger deed={!ended && cancel(id, `this ${what}`)} />
      {items.length <= 1 && ended && Boolean(flow.paths?.length) && <ReviewLink id={id} />}
    </>
  );
}

/** The task to show first: one that is at work or has failed, or else the last that ran. */
function foremost(tasks: TaskReport[], flow: Flow) {
  const tried = tasks.filter((task) => task.attempts?.length);
  const toned = (tone: string) => tried.find((task) => taskStanding(task, flow).tone === tone);
  return (toned("busy") ?? toned("bad") ?? toned("warn") ?? tried.at(-1) ?? tasks[0])?.name;
}

function Body({ id, flow, data }: { id: string; flow: Flow; data: LiveFlow }) {
  const tasks = flow.tasks ?? [];
  const items = flow.items ?? [];
  const [params, setParams] = useSearchParams();
  // News must not take away the task that is being read.
  const [first] = useState(() => (checksFailed(flow) ? checksName : foremost(tasks, flow)));
  const run = params.get("run");
  const owner = tasks.find((task) => task.attempts?.some((attempt) => attempt.run_id === run));
  const name = owner?.name ?? params.get("task") ?? first ?? tasks[0]?.name;
  const task = tasks.find((task) => task.name === name);
  const item = items.find((item) => item.tasks?.includes(name ?? ""));
  const select = (task: string | undefined, run?: string) => {
    const next = new URLSearchParams(location.search);
    next.delete("run");
    next.set(run ? "run" : "task", run ?? task ?? "");
    if (task && next.toString() !== params.toString()) {
      setParams(next);
    }
  };
  const names = [...tasks.map((each) => each.name), ...(flow.verify_run_id ? [checksName] : [])];
  const move = (by: number) => select(names[names.indexOf(name ?? "") + by]);
  useKeys([
    { key: "]", does: "Next task", run: () => move(1) },
    { key: "[", does: "Previous task", run: () => move(-1) },
  ]);
  const asking = (flow.gates?.length ?? 0) + (flow.questions?.length ?? 0) > 0;
  const why = flow.waiting_until ? `A usage limit holds work up until ${clock(flow.waiting_until)}.` : !asking && flow.why;
  const news = data.headline || why;
  return (
    <>
      {data.latest !== id && (
        <Notice>
          This work has gone on as <Link href={`/live/${data.latest}`}>{shortId(data.latest)}</Link>.
        </Notice>
      )}
      {news && (
        <Notice tone={toneOf(flow.status ?? flow.state)}>
          <Sentence text={news} />
        </Notice>
      )}
      <Warnings list={flow.warnings} />
      {asking && (
        <div className="live-asking stack">
          {flow.questions?.map((question) => (
            <Answer key={question.id} question={question} />
          ))}
          {flow.gates?.map((gate) => (
            <Answer key={gate.gate_id} gate={gate} />
          ))}
        </div>
      )}
      <div className="live-flow">
        {items.length > 1 && (
          <Items flow={flow} selected={item} onSelect={(it) => select(foremost(tasks.filter((t) => it.tasks?.includes(t.name)), flow))} />
        )}
        {tasks.length === 0 ? (
          <Empty title="It has no tasks yet">
            <p>
              <Sentence text={`\`delegate task add ${shortId(id)} NAME\` gives it one.`} />
            </p>
          </Empty>
        ) : (
          <div className="panel live-pane">
            {items.length > 1 && item && <ItemBar item={item} flow={flow} />}
            <TaskGraph flow={flow} item={item} selected={name} onSelect={(chosen) => select(chosen)} />
            {name === checksName && flow.verify_run_id && <RunPane id={flow.verify_run_id} steers={false} onSteered={() => undefined} />}
            {task && <TaskPane key={task.name} flow={flow} task={task} item={item} run={run} onAttempt={(run) => select(task.name, run)} />}
          </div>
        )}
      </div>
    </>
  );
}
