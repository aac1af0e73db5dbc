import { FlaskConical, Play } from "lucide-react";
import { useEffect, useEffectEvent } from "react";
import { Link, useLocation } from "wouter";
import { useChange } from "../api/hooks";
import type { EditorDraft, EditorOutcome, Flow, PlanInspection } from "../api/types.gen";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { useDraft } from "../parts/draft";
import { Field } from "../parts/Field";
import { Notice, Problem, Warnings } from "../parts/Notice";

interface Props {
  draft: EditorDraft;
  checked: PlanInspection;
  /** Under which the inputs are kept. */
  id: string;
  dry: boolean;
  onClose: () => void;
}

/** Asks for what the flags of `flow start` would give, and runs the text as it is, saved or not. */
export function RunDialog({ draft, checked, id, dry, onClose }: Props) {
  const [, go] = useLocation();
  const run = useChange("run_plan");
  const [kept, keep] = useDraft(`inputs:1:${id}`);
  const given = new Map(JSON.parse(kept || "[]") as [string, string][]);
  const bind = (key: string) => ({
    value: given.get(key) ?? "",
    onChange: ({ target }: { target: { value: string } }) => {
      keep(JSON.stringify([...new Map(given).set(key, target.value)]));
      if (!run.isPending) {
        run.reset();
      }
    },
  });
  const inputs = checked.inputs ?? [];
  const task = inputs.find(({ name }) => name === "task");
  const vars = inputs.filter((input) => input !== task);
  const missing = inputs.filter((input) => input.default === null && !given.get(input.name)?.trim());

  // A warning that the editor has not shown is worth a look before leaving.
  const news = ({ started }: EditorOutcome) => started?.warnings?.filter((warning) => !checked.warnings?.includes(warning)) ?? [];
  function start(dry_run: boolean) {
    const words = (key: string, separator: string) => (given.get(key) ?? "").split(separator).filter((word) => word.trim() !== "");
    const set = vars.filter(({ name }) => given.get(name)).map(({ name }) => `${name}=${given.get(name) ?? ""}`);
    const flags = { task: given.get("task") || undefined, agent: words("--agent", ","), verify: words("--verify", "\n"), set };
    const onSuccess = (out: EditorOutcome) => out.started && !out.error && news(out).length === 0 && go(`/live/${out.started.flow_id}`);
    run.mutate({ ...draft, ...flags, dry_run }, { onSuccess });
  }
  const opened = useEffectEvent(() => dry && missing.length === 0 && start(true));
  useEffect(() => void opened(), []);

  const { started, rehearsal, error } = run.data ?? {};
  const button = (isDry: boolean) => ({
    look: isDry === dry ? ("main" as const) : ("plain" as const),
    busy: run.isPending && run.variables.dry_run === isDry,
    disabled: missing.length > 0 || Boolean(started) || (run.isPending && run.variables.dry_run !== isDry),
    onClick: () => start(isDry),
  });
  return (
    <Dialog title={dry ? "Dry run" : "Run the pipeline"} onClose={onClose}>
      <Field label="Task" help={task ? "Fills {{task}}." : "The objective, if the plan has none."}>
        <textarea data-focus rows={3} placeholder={task?.default ?? (task ? "What is to be done" : "Optional")} {...bind("task")} />
      </Field>
      {vars.map(({ name, default: preset }) => (
        <Field key={name} label={name} help={`Fills {{${name}}}.`}>
          <input placeholder={preset ?? "Required"} {...bind(name)} />
        </Field>
      ))}
      <div className="editor-pair">
        <Field label="Agent" help="For tasks that name none. Several, with commas, take turns.">
          <input list="editor-agents" placeholder="The plan's" autoComplete="off" {...bind("--agent")} />
        </Field>
        <Field label="Further checks" help="Commands that the merged result must pass, one a line.">
          <textarea className="mono" rows={1} spellCheck={false} {...bind("--verify")} />
        </Field>
      </div>
      <Problem error={error ? new Error(error) : run.error} />
      {rehearsal && <Rehearsal flow={rehearsal} />}
      {started && run.data && (
        <>
          <Warnings list={news(run.data)} />
          <Link href={`/live/${started.flow_id}`}>Go to the flow</Link>
        </>
      )}
      <div className="row wrap editor-end">
        <small className="dim grow">
          {missing.length > 0 ? `Give ${missing.map(({ name }) => name).join(", ")} first.` : "A run starts agents and spends tokens."}
        </small>
        <Button Icon={FlaskConical} {...button(true)}>
          Dry run
        </Button>
        <Button Icon={Play} {...button(false)}>
          Run
        </Button>
      </div>
    </Dialog>
  );
}

function Rehearsal({ flow }: { flow: Flow }) {
  const agents = new Map(flow.tasks?.map((task) => [task.name, task.harnesses?.join(" | ")]));
  return (
    <section className="stack" aria-label="Order">
      <ol className="editor-waves panel">
        {flow.waves?.map((wave, i) => (
          <li key={i}>
            {wave.map((name, i) => (
              <span key={i}>
                <strong>{name}</strong> <span className="dim">{agents.get(name)}</span>
              </span>
            ))}
          </li>
        ))}
      </ol>
      {Boolean(flow.missing_clis?.length) && <Notice tone="bad">Not installed: {flow.missing_clis?.join(", ")}</Notice>}
      <Warnings list={flow.warnings} />
      <small className="dim">{flow.note}</small>
    </section>
  );
}
