import { Link } from "wouter";
import type { ReviewStanding } from "../api/types.gen";
import { baseName, plural } from "../parts/format";
import { State } from "../parts/State";
import { Size } from "./FileBar";

export const isTaken = ({ state }: ReviewStanding) => ["landed", "applied", "discarded"].includes(state);

export function Verdict({ standing }: { standing: ReviewStanding }) {
  const { row } = standing;
  return (
    <div className="review-verdict row wrap">
      <State state={isTaken(standing) ? standing.state : row.state} />
      {!isTaken(standing) && <b>{row.evidence}</b>}
      <span className="dim">{plural(row.files, "file")}</span>
      <Size {...row} />
      <span className="dim">{baseName(row.checkout ?? "")}</span>
      <Link href={`/live/${row.id}`} className="mono" title="Its tasks and transcripts">
        {row.short_id}
      </Link>
    </div>
  );
}
