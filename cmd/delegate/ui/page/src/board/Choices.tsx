import type { BoardAgent, BoardChoices } from "../api/types.gen";
import { Field } from "../parts/Field";
import { Notice } from "../parts/Notice";
import type { Order } from "./order";

export function Choices({ choices, order, change }: { choices: BoardChoices; order: Order; change: (to: Partial<Order>) => void }) {
  const agents = choices.agents ?? [];
  const usual = choices.checks ?? [];
  const flag = (name: "noChecks" | "withChanges" | "land", text: string) => (
    <label className="board-flag">
      <input type="checkbox" checked={order[name]} onChange={(event) => change({ [name]: event.target.checked })} />
      {text}
    </label>
  );
  return (
    <>
      {agents.length === 0 && (
        <Notice tone="warn">
          No agent is installed. <code>delegate doctor</code> says how to get one.
        </Notice>
      )}
      <Agents
        label="Built by"
        help={`Several race, and the best is kept.${choices.builder && ` With none chosen it is ${choices.builder}.`}`}
        agents={agents.filter((agent) => !agent.read_only)}
        chosen={order.agents}
        onChange={(agents) => change({ agents })}
      />
      <Agents
        label="Reviewed by"
        help="Findings go back to the builder, for up to three rounds."
        agents={agents}
        chosen={order.reviewers}
        onChange={(reviewers) => change({ reviewers })}
      />
      <Field label="Checks" help={`One command to a line${usual.length ? `, in place of the config's: ${usual.join("; ")}` : "."}`}>
        <textarea
          className="mono board-checks"
          spellCheck={false}
          disabled={order.noChecks}
          placeholder={order.noChecks ? "" : usual.join("\n")}
          value={order.noChecks ? "" : order.checks}
          onChange={(event) => change({ checks: event.target.value })}
        />
      </Field>
      <div className="row wrap">
        {flag("noChecks", "No checks")}
        {flag("withChanges", "With my uncommitted changes")}
        {flag("land", "Land when ready")}
      </div>
    </>
  );
}

interface AgentsProps {
  label: string;
  help: string;
  agents: BoardAgent[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

function Agents({ label, help, agents, chosen, onChange }: AgentsProps) {
  return (
    <fieldset className="field board-agents">
      <legend>{label}</legend>
      <div className="row wrap">
        {agents.map(({ name, harness, model }) => (
          <label key={name}>
            <input
              type="checkbox"
              checked={chosen.includes(name)}
              onChange={(event) => onChange(event.target.checked ? [...chosen, name] : chosen.filter((other) => other !== name))}
            />
            {name}
            {(model || harness !== name) && <span className="dim cut">{model || harness}</span>}
          </label>
        ))}
      </div>
      <small className="dim">{help}</small>
    </fieldset>
  );
}
