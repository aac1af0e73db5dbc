import { Hourglass } from "lucide-react";
import { useState } from "react";
import { Link, useParams, useSearchParams } from "wouter";
import { useRead } from "../api/hooks";
import type { ReviewShown, TodoRow } from "../api/types.gen";
import { Empty } from "../parts/Empty";
import { Spinner } from "../parts/Loaded";
import { Problem, Sentence } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { State } from "../parts/State";
import { Size } from "./FileBar";
import { Piece } from "./Piece";
import { Queue } from "./Queue";
import "./review.css";

export default function Review() {
  const { id = "" } = useParams();
  return <Opened key={id} id={id} />;
}

function Opened({ id }: { id: string }) {
  const [, setParams] = useSearchParams();
  const [shown, setShown] = useState<ReviewShown>();
  // Once its space has gone, an earlier run's id means that run again.
  const read = useRead("reviewStanding", { id: shown?.id ?? id }, { live: "state", keep: true });
  const standing = read.data;
  const latest = standing?.row.ended && !standing.items ? { id: standing.row.id, version: standing.version } : undefined;
  const same = latest !== undefined && shown?.id === latest.id && shown.version === latest.version;
  // It is read anew each time that it ends, since a review may have been repeated on the same patch.
  const version = useRead("reviewVersion", shown ?? { id, version: "" }, { enabled: same });
  // Until there is something on screen, there is no reason to stay with a version.
  if (read.isFetchedAfterMount && latest && version.data === undefined && !same) {
    setShown(latest);
  }
  const error = read.error ?? (same ? version.error : null);
  if (standing && shown && version.data) {
    const onLatest = () => {
      setParams((was) => [...was].filter(([name]) => name === "layout"), { replace: true });
      setShown(latest);
    };
    return <Piece key={shown.id + shown.version} work={version.data} standing={standing} error={error} onLatest={onLatest} />;
  }
  if (standing?.items) {
    return <Items rows={standing.items} />;
  }
  return (
    <Screen title={standing?.row.title ?? "Review"} bar={<Queue id={standing?.row.id ?? id} />} fill>
      <Problem error={error} />
      {error && <Link href={`/live/${id}`}>See its tasks and transcripts</Link>}
      {!error && (standing && !standing.row.ended ? <UnderWay row={standing.row} /> : <Spinner centered />)}
    </Screen>
  );
}

function UnderWay({ row }: { row: TodoRow }) {
  return (
    <Empty Icon={Hourglass} title={row.group === "needs_you" ? "It needs you before it can end" : "It has not ended"}>
      <p className="prose">
        <Sentence text={row.detail ?? row.evidence} />
      </p>
      <p>
        Its diff will be here once it has. <Link href={`/live/${row.id}`}>Watch it</Link>
      </p>
    </Empty>
  );
}

function Items({ rows }: { rows: TodoRow[] }) {
  return (
    <Screen title="Choose an item of this flow">
      <div className="panel review-items">
        {rows.map((row) => (
          <Link key={row.id} href={`/review/${row.id}`} className="row">
            <code className="dim">{row.short_id}</code>
            <span className="cut grow">{row.title}</span>
            <Size {...row} />
            <State state={row.state} />
          </Link>
        ))}
      </div>
    </Screen>
  );
}
