import { Plus, X } from "lucide-react";
import { useId, useState } from "react";
import { Button } from "../../parts/Button";
import { Sentence } from "../../parts/Notice";
import type { Mapping, Value } from "../yaml/read";
import { Control } from "./Control";
import { helpOf, property, type Schema } from "./schema";

interface Props {
  schema: Schema;
  values: Mapping;
  /** The keys that are shown even when they are not set, and those that never are. */
  always: string[];
  never?: string[];
  /** The label of the key that holds these. */
  within?: string;
  fault?: { key: string; problem: string };
  onChange: (key: string, value: Value | undefined) => void;
}

/** A field for each key that is set, and a list from which to add any other that the schema has. */
export function Fields({ schema, values, always, never = [], within, fault, onChange }: Props) {
  const id = useId();
  const all = within ?? "settings";
  // A field stays while it is typed in, even if that leaves it empty.
  const [order, setOrder] = useState<string[]>([]);
  const [adding, setAdding] = useState("");
  const shown = [...new Set([...always, ...order, ...values.keys()])].filter((key) => !never.includes(key));
  const others = Object.entries(schema.properties ?? {}).filter(([key]) => !shown.includes(key) && !never.includes(key));
  const change = (key: string, value: Value | undefined) => {
    setOrder(shown);
    onChange(key, value);
  };
  const remove = (key: string) => {
    setOrder(shown.filter((other) => other !== key));
    onChange(key, undefined);
  };
  const add = () => {
    setOrder([...shown, adding]);
    setAdding("");
    requestAnimationFrame(() => document.getElementById(id + adding)?.focus());
  };
  return (
    <>
      {shown.map((key) => {
        const label = within ? `${within} ${key}` : key;
        const own = property(schema, key);
        const problem = fault?.key === key ? fault.problem : undefined;
        return (
          <div key={key} className="editor-field">
            <div className="row">
              <label htmlFor={id + key}>{key}</label>
              <small className="dim cut grow" title={own && helpOf(own)}>
                {own && helpOf(own)}
              </small>
              {!always.includes(key) && <Button look="quiet" Icon={X} aria-label={`Remove ${label}`} onClick={() => remove(key)} />}
            </div>
            <Control
              {...{ label, name: key, id: id + key, schema: own ?? {}, value: values.get(key), invalid: problem !== undefined }}
              onChange={(value) => change(key, value)}
            />
            {problem && (
              <small className="toned prose" data-tone="bad">
                <Sentence text={problem} />
              </small>
            )}
          </div>
        );
      })}
      {others.length > 0 && (
        <div className="row">
          <select className="grow dim" aria-label={`More ${all}`} value={adding} onChange={(e) => setAdding(e.target.value)}>
            <option value="">More settings…</option>
            {others.map(([key, other]) => (
              <option key={key} value={key}>
                {key} — {helpOf(other).slice(0, 70)}
              </option>
            ))}
          </select>
          <Button Icon={Plus} aria-label={`Add to ${all}`} disabled={adding === ""} onClick={add} />
        </div>
      )}
    </>
  );
}
