import { Pencil, Trash2 } from "lucide-react";
import type { PlanInspection } from "../../api/types.gen";
import { Button } from "../../parts/Button";
import { Notice } from "../../parts/Notice";
import { tasksOf } from "../tasks";
import { edit } from "../yaml/edit";
import type { Mapping } from "../yaml/read";
import { Fields } from "./Fields";
import * as schemas from "./schema";

interface Props {
  plan: Mapping;
  /** The YAML cannot be read, and the plan is the last that could. */
  stale: boolean;
  /** A task, or "" for the plan itself. */
  selected: string;
  checked?: PlanInspection;
  onSelect: (name: string) => void;
  onEdit: (edit: (text: string) => string, group?: string) => void;
  onLeaveField: () => void;
  onRename: () => void;
  onRemove: () => void;
}

export function Form({ plan, stale, selected, checked, onSelect, onEdit, onLeaveField, onRename, onRemove }: Props) {
  const tasks = tasksOf(plan);
  const task = tasks.get(selected);
  const path = task ? ["tasks", selected] : [];
  const options = (names: string[]) => names.map((name) => <option key={name}>{name}</option>);
  const typing = () => document.activeElement?.matches("input, textarea") === true;
  return (
    <section className="editor-pane panel" aria-label="Form">
      <header className="row">
        <select aria-label="Part of the plan" value={selected} onChange={(event) => onSelect(event.target.value)}>
          <option value="">The whole plan</option>
          <optgroup label="Tasks">{options([...tasks.keys()])}</optgroup>
        </select>
        <span className="grow" />
        {task && <Button look="quiet" Icon={Pencil} aria-label="Rename the task" disabled={stale} onClick={onRename} />}
        {task && <Button look="quiet" Icon={Trash2} aria-label="Remove the task" disabled={stale} onClick={onRemove} />}
      </header>
      <div key={selected} className="editor-scroll">
        <fieldset className="editor-form" disabled={stale} onBlur={onLeaveField}>
          {stale && <Notice tone="warn">The form waits until the YAML can be read again.</Notice>}
          <Fields
            schema={task ? schemas.task : schemas.plan}
            values={task ?? plan}
            always={task ? ["prompt", "needs", "agent", "verify"] : ["objective", "agent", "verify"]}
            never={task ? [] : ["tasks"]}
            fault={checked?.fault?.task === selected ? checked.fault : undefined}
            onChange={(key, value) => onEdit((text) => edit(text, [[[...path, key], value]]), typing() ? `${selected} ${key}` : undefined)}
          />
        </fieldset>
      </div>
      <datalist id="editor-tasks">{options([...tasks.keys()].filter((name) => name !== selected))}</datalist>
      <datalist id="editor-agents">{options(checked?.agents ?? [])}</datalist>
    </section>
  );
}
