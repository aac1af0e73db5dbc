import { Trophy } from "lucide-react";
import { useMemo } from "react";
import { useRead } from "../api/hooks";
import type { ReviewCandidate, ReviewVersion } from "../api/types.gen";
import { useParam } from "../parts/address";
import { Choice } from "../parts/Field";
import { dollars, duration, plural, visible } from "../parts/format";
import { Loaded } from "../parts/Loaded";
import { Sentence } from "../parts/Notice";
import { State } from "../parts/State";
import { Changes } from "./Changes";
import { Checks, Fact, proofFacts } from "./Checks";
import { Size } from "./FileBar";
import { readFile } from "./patch";
import type { Layout } from "./rows";

const nameOf = ({ dispatch }: ReviewCandidate) => `${dispatch.candidate}. ${dispatch.agent ?? dispatch.harness}`;

function Card({ candidate, chosen, onChoose }: { candidate: ReviewCandidate; chosen: boolean; onChoose: () => void }) {
  const { result, won } = candidate;
  const changes = result.changes ?? [];
  const sum = (side: "added" | "removed") => changes.reduce((total, file) => total + (file[side] ?? 0), 0);
  const fault = result.status === "successful" ? result.shortfall?.reason : result.status_reason;
  const outcome = fault === undefined ? "passed" : result.status.replace("successful", "refused");
  const measures = [
    typeof result.score === "number" && `score ${result.score}`,
    result.duration_ms !== null && duration(result.duration_ms / 1000),
    result.cost_usd === null ? "cost unknown" : dollars(result.cost_usd),
  ];
  return (
    <article className="review-candidate panel" aria-label={nameOf(candidate)} aria-current={chosen}>
      <button type="button" className="row" aria-pressed={chosen} onClick={onChoose}>
        <b className="cut">{nameOf(candidate)}</b>
        {won && <Trophy />}
        <span className="grow" />
        {won ? <State state="won" tone="good" /> : <State state={outcome} tone={fault === undefined ? "idle" : "bad"} />}
      </button>
      <p className="row wrap">
        {plural(changes.length, "file")}
        <Size added={sum("added")} removed={sum("removed")} />
        <span className="dim">{measures.filter(Boolean).join(", ")}</span>
      </p>
      <Checks checks={result.verify} />
      {proofFacts(result.proof)}
      {fault && result.primary !== "verify_failed" && <Fact tone="bad">{visible(fault)}</Fact>}
      <p className="prose dim review-told">
        <Sentence text={visible(result.summary)} />
      </p>
    </article>
  );
}

const none: never[] = [];

/** The candidates of a piece's races side by side, and the diff of one: by itself, or against the winner. */
export function Races({ work, layout }: { work: ReviewVersion; layout: Layout }) {
  const [named, choose] = useParam("candidate");
  const [against, setAgainst] = useParam("against", "base");
  const races = work.races ?? [];
  const all = races.flatMap((race) => race.candidates ?? []);
  const chosen = all.find((each) => each.dispatch.run_id === named) ?? all.find((each) => each.won) ?? all[0];
  const rivals = races.find((race) => chosen && race.candidates?.includes(chosen))?.candidates;
  const winner = rivals?.find((each) => each.won && each !== chosen);
  const from = against === "winner" ? (winner?.dispatch.run_id ?? "") : "";
  const diff = useRead("reviewCandidate", { id: work.id, run_id: chosen?.dispatch.run_id ?? "", against: from });
  const files = useMemo(() => (diff.data?.files ?? []).map(readFile), [diff.data]);
  const top = () => (
    <>
      {races.map((race) => (
        <section key={race.task} className="review-race" aria-label={race.task}>
          {races.length > 1 && <h2>{race.task}</h2>}
          {race.candidates?.map((each) => (
            <Card key={each.dispatch.run_id} candidate={each} chosen={each === chosen} onChoose={() => choose(each.dispatch.run_id)} />
          ))}
        </section>
      ))}
      <div className="row wrap">
        <h2 className="grow">
          {from ? "From the winner's work to that of " : "The work of "}
          {chosen && nameOf(chosen)}
        </h2>
        {winner && <Choice label="Compare with" value={against} onChange={setAgainst} options={comparisons} />}
      </div>
      <Loaded query={diff}>{() => files.length === 0 && <p className="dim">{from ? "They are the same." : "It has no patch."}</p>}</Loaded>
    </>
  );
  return <Changes files={files} findings={none} layout={layout} top={top} />;
}

const comparisons = [
  ["base", "By itself"],
  ["winner", "Against the winner"],
] as const;
