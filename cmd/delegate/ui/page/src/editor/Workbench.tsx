import { FlaskConical, FolderGit2, Play, Plus, Redo2, Save, Undo2, Workflow } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { Graph } from "../graph/Graph";
import { useParam } from "../parts/address";
import { Button } from "../parts/Button";
import { Empty } from "../parts/Empty";
import { baseName } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Notice, Problem } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { State } from "../parts/State";
import { keyOf, titleOf, type Base, type Origin } from "./drafts";
import { Form } from "./form/Form";
import { useHistory } from "./history";
import { NameDialog } from "./NameDialog";
import { RunDialog } from "./RunDialog";
import { addTask, connect, disconnect, graphOf, removeTask, renameTask } from "./tasks";
import { useCheck } from "./useCheck";
import { useSave } from "./useSave";
import { Verdict } from "./Verdict";
import { Yaml } from "./Yaml";
import { entryAt, mapping, read } from "./yaml/read";
import { endOf } from "./yaml/splice";

const nameRule = "Letters, digits, _, - and dots.";

/** One plan, as a graph, a form and its text. The text is the plan, and the other two edit it. */
export function Workbench({ origin, opened }: { origin: Origin; opened: Base }) {
  const history = useHistory(origin, opened);
  const { text } = history;
  const source = useMemo(() => read(text), [text]);
  const [plan, setPlan] = useState(mapping(source.plan));
  if (source.plan && source.plan !== plan) {
    setPlan(source.plan);
  }
  const [named, select] = useParam("task", "", { replace: true });
  const selected = mapping(plan.get("tasks")).has(named) ? named : "";
  const draft = { repo: origin.repo, path: origin.file, text };
  const check = useCheck(draft);
  const fault = check.checked?.fault;
  const file = useSave(origin, history, opened, selected);
  const [dialog, open] = useState<"add" | "rename" | "saveAs" | "dry" | "run">();
  const [refused, setRefused] = useState<{ error: Error; text: string }>();
  const area = useRef<HTMLTextAreaElement>(null);
  const typing = useRef({ burst: 0, at: 0 });
  const tasks = graphOf(plan).map((task) => ({ ...task, fault: task.name === fault?.task ? fault.problem : undefined }));
  const unsaved = text !== history.base.text;

  function attempt(edit: (text: string) => string, group?: string) {
    try {
      history.change(edit, group);
    } catch (error) {
      setRefused({ error: error as Error, text });
    }
  }

  /** Typing is undone from one pause to the next. */
  function type(next: string) {
    const { burst, at } = typing.current;
    typing.current = { burst: burst + Number(Date.now() - at > 800), at: Date.now() };
    history.change(() => next, `yaml:${typing.current.burst}`);
  }

  function rangeOf(name: string): [number, number] | undefined {
    const entry = source.plan && entryAt(source, ["tasks", name]);
    return entry && [entry.key.range[0], endOf(source.text, entry)];
  }

  function followCaret(offset: number) {
    const holds = ([from, to] = [0, -1]) => offset >= text.lastIndexOf("\n", from) + 1 && offset <= to;
    select(tasks.findLast(({ name }) => holds(rangeOf(name)))?.name ?? "");
  }

  function showFault() {
    const above = text.split("\n").slice(0, Math.max(0, (fault?.line ?? 0) - 1));
    const offset = above.reduce((sum, line) => sum + line.length + 1, Math.max(0, (fault?.column ?? 0) - 1));
    select(fault?.task ?? "");
    area.current?.setSelectionRange(offset, offset);
    area.current?.focus({ preventScroll: true });
    document.querySelector(".editor-line[data-mark=fault]")?.scrollIntoView({ block: "center" });
  }

  const save = () => (origin.file ? file.saving || file.save() : open("saveAs"));
  const runnable = check.checked !== undefined && !fault && !check.error;
  useKeys([
    { key: "a", does: "Add a task", run: () => source.plan && open("add") },
    { key: "Ctrl+z", does: "Undo", run: () => history.undo() },
    { key: "Ctrl+Z", does: "Redo", run: () => history.redo() },
    { key: "Ctrl+y", does: "Redo", run: () => history.redo() },
    { key: "Ctrl+s", does: "Save", run: save },
    { key: "Ctrl+Enter", does: "Run", run: () => runnable && open("run") },
  ]);

  const onClose = () => open(undefined);
  const lineAt = (offset: number) => text.slice(0, offset).split("\n").length;
  const chosen = rangeOf(selected);
  const list = `/pipelines?${new URLSearchParams({ repo: origin.repo })}`;
  const bar = (
    <>
      {unsaved ? <State state="unsaved" tone="warn" /> : origin.file && <State state="saved" />}
      <Link href={list} className="button quiet editor-back" title="All its pipelines">
        <FolderGit2 />
        <span className="cut">{baseName(origin.repo)}</span>
      </Link>
      <div className="row wrap editor-tools">
        <Button look="quiet" Icon={Undo2} aria-label="Undo" disabled={!history.canUndo} onClick={() => history.undo()} />
        <Button look="quiet" Icon={Redo2} aria-label="Redo" disabled={!history.canRedo} onClick={() => history.redo()} />
        <Button Icon={Save} busy={file.saving} onClick={save} children="Save" />
        {origin.file && <Button onClick={() => open("saveAs")} children="Save as" />}
        <Button Icon={FlaskConical} disabled={!runnable} onClick={() => open("dry")} children="Dry run" />
        <Button look="main" Icon={Play} disabled={!runnable} onClick={() => open("run")} children="Run" />
      </div>
    </>
  );
  return (
    <Screen fill title={titleOf(origin)} bar={bar}>
      {file.conflict && (
        <Notice tone="bad">
          <div className="row wrap">
            <span className="editor-conflict">{file.conflict}</span>
            <Button onClick={() => open("saveAs")} children="Save mine as" />
            <Button busy={file.loading} title="Undo brings yours back" onClick={file.load} children="Load the file" />
          </div>
        </Notice>
      )}
      <Problem error={file.error ?? (refused?.text === text ? refused.error : null)} />
      {!history.kept && <Notice tone="warn">The browser has no room to keep this draft. Save it before you leave.</Notice>}
      <div className="editor-bench">
        <section className="editor-graph panel" aria-label="Graph">
          {tasks.length > 0 ? (
            <Graph
              {...{ tasks, selected }}
              onSelect={select}
              editing={{
                onConnect: (from, to) => attempt((text) => connect(text, from, to)),
                onDisconnect: (from, to) => attempt((text) => disconnect(text, from, to)),
                onDelete: (name) => attempt((text) => removeTask(text, name)),
              }}
            />
          ) : (
            <Empty title="No tasks yet" Icon={Workflow}>
              Add one, or paste a plan as YAML.
            </Empty>
          )}
          <Button className="editor-add" Icon={Plus} hint="a" disabled={!source.plan} onClick={() => open("add")} children="Add task" />
        </section>
        <Verdict {...check} blank={text === ""} unreadable={!source.plan} onShow={showFault} />
        <Form
          {...{ plan, selected }}
          stale={!source.plan}
          checked={check.checked}
          onSelect={select}
          onEdit={attempt}
          onLeaveField={history.endGroup}
          onRename={() => open("rename")}
          onRemove={() => attempt((text) => removeTask(text, selected))}
        />
        <section className="editor-pane panel">
          <Yaml
            ref={area}
            text={text}
            parsed={source.text}
            chosen={chosen && [lineAt(chosen[0]), lineAt(chosen[1])]}
            faulty={fault?.line}
            onChange={type}
            onCaret={followCaret}
          />
        </section>
      </div>
      {(dialog === "add" || dialog === "rename") && (
        <NameDialog
          {...(dialog === "add"
            ? { title: "Add a task", action: "Add", help: nameRule }
            : { title: `Rename ${selected}`, action: "Rename", initial: selected, help: `${nameRule} What refers to it follows.` })}
          label="Name"
          onName={(name) => {
            history.change((text) => (dialog === "add" ? addTask(text, name) : renameTask(text, selected, name)));
            select(name);
          }}
          onClose={onClose}
        />
      )}
      {dialog === "saveAs" && (
        <NameDialog
          title="Save as"
          label="Path"
          help={`From the root of ${origin.repo}. No file is overwritten.`}
          action="Save"
          initial={origin.file || `plans/${origin.blueprint || "pipeline"}.yaml`}
          onName={(path) => file.saveAs(path)}
          onClose={onClose}
        />
      )}
      {(dialog === "dry" || dialog === "run") && check.checked && (
        <RunDialog {...{ draft, onClose }} checked={check.checked} id={keyOf(origin)} dry={dialog === "dry"} />
      )}
    </Screen>
  );
}
