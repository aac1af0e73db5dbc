import { Link } from "wouter";
import type { RosterAgent, UsageLimit } from "../api/types.gen";
import { clock } from "../parts/format";
import { Notice, Sentence } from "../parts/Notice";
import { State } from "../parts/State";
import { addressOf, facts } from "./words";

const tones = { busy: "busy", limited: "warn", queued: "idle", free: "good" } as const;

export function Roster({ agents }: { agents: RosterAgent[] }) {
  return agents.length === 0 ? (
    <Notice tone="warn">
      <Sentence text="No agent's CLI is installed. `delegate doctor` says which are looked for." />
    </Notice>
  ) : (
    <section className="live-roster" aria-label="Agents">
      {agents.map((agent) => (
        <Agent key={agent.name} agent={agent} />
      ))}
    </section>
  );
}

function describe({ model, resets_at, seen_at }: UsageLimit) {
  const when = resets_at ? `until ${clock(resets_at)}` : `since ${clock(seen_at ?? "")}, with no end given`;
  return `${model ? `${model} is at` : "At"} its usage limit ${when}`;
}

function Agent({ agent }: { agent: RosterAgent }) {
  const runs = (agent.runs ?? []).toSorted((a, b) => Number(a.queued) - Number(b.queued));
  const atWork = runs.filter((run) => !run.queued).length;
  const queued = runs.length - atWork + agent.ready_tasks;
  const load = facts(
    atWork > 0 && `${atWork}${agent.at_once ? ` of ${agent.at_once}` : ""} at work`,
    queued > 0 && `${queued} queued`,
    agent.state === "free" && `No work${agent.at_once ? `; takes ${agent.at_once} at once` : ""}`,
  );
  return (
    <div className="panel live-agent" role="group" aria-label={agent.name}>
      <div className="row">
        <strong className="cut">{agent.name}</strong>
        <span className="dim cut grow">{facts(agent.harness !== agent.name && agent.harness, agent.model)}</span>
        <State state={agent.state === "limited" ? "at a limit" : agent.state} tone={tones[agent.state]} />
      </div>
      {load && <small className="dim">{load}</small>}
      {agent.usage_limits?.map((limit) => (
        <small key={limit.run_id} className="toned" data-tone="warn">
          {describe(limit)}
        </small>
      ))}
      <div className="live-agent-runs">
        {runs.map((run) => (
          <Link key={run.run_id} href={addressOf(run.run_id, run.flow_id)} className="row" title={run.activity}>
            <span className="live-dot" data-tone={run.queued ? "idle" : "busy"} />
            <span className="cut">
              {run.task} <span className="dim">{run.queued ? "queued" : run.activity}</span>
            </span>
          </Link>
        ))}
      </div>
    </div>
  );
}
