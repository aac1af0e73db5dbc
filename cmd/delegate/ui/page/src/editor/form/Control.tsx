import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Button } from "../../parts/Button";
import { Choice } from "../../parts/Field";
import { listOf, spell } from "../tasks";
import { fromJSON, mapping, same, textOf, toJSON, type Value } from "../yaml/read";
import { Fields } from "./Fields";
import { shapeFor, shapesOf, typed, type Kind, type Schema } from "./schema";

export interface ControlProps {
  /** The key, and what a screen reader calls the control. */
  name: string;
  label: string;
  id?: string;
  schema: Schema;
  value: Value | undefined;
  invalid?: boolean;
  placeholder?: string;
  onChange: (value: Value | undefined) => void;
}

const kindNames: Record<Kind, string> = { one: "Short", list: "List", keys: "In detail", json: "JSON" };

/** The keys for which a short form stands. */
const shortFor = ["question", "agent", "title", "usd"];

/** The lists of names, drawn by the form, that a key's control offers. */
const suggestions = new Map([
  ...["needs", "reviews"].map((key) => [key, "editor-tasks"] as const),
  ...["agent", "harness", "fallback", "candidates", "on_limit"].map((key) => [key, "editor-agents"] as const),
]);

/** The control that a schema calls for, in the shape that the value has. */
export function Control(props: ControlProps) {
  const { label, value, onChange } = props;
  const shapes = shapesOf(props.schema);
  const [picked, pick] = useState<Kind>();
  const empty = value === undefined || value === null || value === "" || same(value, new Map());
  const shape = (empty && shapes.find(({ kind }) => kind === picked)) || shapeFor(shapes, value);
  if (!shape) {
    return null;
  }
  const change = (next: Value | undefined) => {
    pick(shape.kind);
    onChange(next);
  };
  const reshape = (kind: Kind) => {
    const main = shortFor.find((key) => shapes.some(({ schema }) => schema.properties?.[key]));
    const kept = main && (kind === "keys" ? new Map([[main, value ?? ""]]) : mapping(value).get(main));
    if (kind !== shape.kind) {
      pick(kind);
      onChange(empty ? undefined : kept);
    }
  };
  const Shown = { one: One, list: List, keys: Keys, json: Json }[shape.kind];
  const kinds = shapes.map(({ kind }) => [kind, kindNames[kind]] as const);
  return (
    <div className="editor-control" data-kind={shape.kind}>
      <Shown {...props} schema={shape.schema} onChange={change} />
      {shapes.length > 1 && <Choice label={`Form of ${label}`} value={shape.kind} options={kinds} onChange={reshape} />}
    </div>
  );
}

function One({ name, label, id, schema, value, invalid, placeholder, onChange }: ControlProps) {
  const text = value !== null && typeof value === "object" ? toJSON(value) : textOf(value);
  const range = schema.maximum === undefined ? undefined : `${schema.minimum ?? 0} to ${schema.maximum.toLocaleString("en")}`;
  const common = {
    id,
    value: text,
    "aria-label": label,
    "aria-invalid": invalid,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value === "" ? undefined : typed(schema, target.value)),
  };
  if (schema.enum) {
    // A switch has other spellings, which are shown where they are written and not offered.
    const offered = schema.enum.filter((choice) => typeof choice === typeof schema.enum?.[0]).map(String);
    return (
      <select {...common}>
        {[...new Set(["", ...offered, text])].map((choice) => (
          <option key={choice} value={choice}>
            {choice || "Default"}
          </option>
        ))}
      </select>
    );
  } else if (suggestions.has(name)) {
    return <input {...common} list={suggestions.get(name)} placeholder={placeholder ?? range} autoComplete="off" spellCheck={false} />;
  }
  return <textarea {...common} rows={1} data-key={name} placeholder={placeholder ?? range} spellCheck={false} />;
}

function List({ name, label, id, schema, value, invalid, onChange }: ControlProps) {
  const items = listOf(name, value);
  const set = (list: Value[]) => onChange(spell(name, list, value));
  // The last row is empty, and typing in it adds an item.
  return [...items, undefined].map((item, i) => (
    <div key={i} className="editor-item">
      <Control
        {...{ name, invalid }}
        id={i === 0 ? id : undefined}
        label={`${label} ${i + 1}`}
        placeholder={i > 0 ? "Another…" : ""}
        schema={schema.items ?? {}}
        value={item}
        onChange={(next) => set(next === undefined && i >= items.length - 1 ? items.slice(0, i) : items.toSpliced(i, 1, next ?? ""))}
      />
      {item !== undefined && (
        <Button look="quiet" Icon={X} aria-label={`Remove ${label} ${i + 1}`} onClick={() => set(items.toSpliced(i, 1))} />
      )}
    </div>
  ));
}

function Keys({ label, schema, value, onChange }: ControlProps) {
  const [name, setName] = useState("");
  const values = mapping(value);
  const set = (key: string, next: Value | undefined) => {
    const changed = new Map(values).set(key, next ?? "");
    if (next === undefined) {
      changed.delete(key);
    }
    onChange(changed.size > 0 ? changed : undefined);
  };
  const add = () => {
    if (name.trim() !== "" && !values.has(name.trim())) {
      set(name.trim(), "");
    }
    setName("");
  };
  const keys = [...new Set([...(schema.required ?? []), ...Object.keys(schema.properties ?? {})])];
  return (
    <div className="editor-nested">
      <Fields {...{ schema, values }} within={label} always={keys.length <= 3 ? keys : ["agent"]} onChange={set} />
      {!schema.properties && (
        <div className="row">
          <input
            className="grow"
            aria-label={`New name in ${label}`}
            placeholder="A new name"
            value={name}
            onChange={(event) => setName(event.target.value)}
            onKeyDown={(event) => event.key === "Enter" && add()}
          />
          <Button Icon={Plus} aria-label={`Add to ${label}`} onClick={add} />
        </div>
      )}
    </div>
  );
}

/** A file's name, or JSON. Until that is whole it is written as text, of which the planner says what is wrong. */
function Json({ label, id, value, invalid, onChange }: ControlProps) {
  const [text, setText] = useState("");
  const meaning = (given: string) => (given.trimStart().startsWith("{") && fromJSON(given)) || given || undefined;
  const shown = same(meaning(text), value) ? text : value instanceof Map ? toJSON(value, 2) : textOf(value);
  const change = (given: string) => {
    setText(given);
    onChange(meaning(given));
  };
  const common = { id, "aria-label": label, "aria-invalid": invalid };
  return <textarea {...common} className="mono" spellCheck={false} value={shown} onChange={(event) => change(event.target.value)} />;
}
