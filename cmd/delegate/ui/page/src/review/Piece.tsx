import { RefreshCw } from "lucide-react";
import { useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { Link } from "wouter";
import { useChange } from "../api/hooks";
import type { ReviewStanding, ReviewVersion } from "../api/types.gen";
import { useParam } from "../parts/address";
import { Button } from "../parts/Button";
import { Choice } from "../parts/Field";
import { clock, visible } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Notice, Problem, Sentence } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { useActions } from "./actions";
import { Changes, type Jump } from "./Changes";
import { Decide, type Question } from "./Decide";
import { Evidence } from "./Evidence";
import { Log } from "./Log";
import { Writing } from "./NoteList";
import { Outcome } from "./Outcome";
import { save, usePad } from "./pad";
import { readFile } from "./patch";
import { Queue } from "./Queue";
import { Races } from "./Race";
import type { Layout } from "./rows";
import { isTaken, Verdict } from "./Verdict";

const narrow = matchMedia("(max-width: 1000px)");

function onResize(listener: () => void) {
  narrow.addEventListener("change", listener);
  return () => narrow.removeEventListener("change", listener);
}

const layouts = [
  ["split", "Side by side"],
  ["unified", "Unified"],
] as const;

interface Props {
  work: ReviewVersion;
  standing: ReviewStanding;
  error: Error | null;
  onLatest: () => void;
}

/** One version of a piece. It stays on screen, whatever becomes of the work, until the person asks for the next. */
export function Piece({ work, standing, error, onLatest }: Props) {
  const { row } = standing;
  const pad = usePad(work.id);
  const actions = useActions();
  const [asked, setAsked] = useState<Question>();
  const latest = row.ended && row.id === work.id && standing.version === work.version;

  const views: [string, string][] = [["whole", "Whole change"]];
  if (work.seen_at) {
    views.unshift(["since", "Since you looked"]);
  }
  if (work.races?.length) {
    views.push(["race", "Candidates"]);
  }
  const usual = views[0]?.[0];
  const [named, setView] = useParam("view", usual);
  const view = views.some(([name]) => name === named) ? named : usual;
  const [chosen, setLayout] = useParam("layout", useSyncExternalStore(onResize, () => (narrow.matches ? "unified" : "split")));
  const layout: Layout = chosen === "unified" ? "unified" : "split";
  useKeys([
    { key: "u", does: "Side by side, or unified", run: () => setLayout(layout === "split" ? "unified" : "split") },
    { key: "v", does: "Next view", run: () => setView(views[(views.findIndex(([name]) => name === view) + 1) % views.length]?.[0] ?? "") },
    { key: "r", does: "Show the new version", run: () => row.ended && !latest && onLatest() },
  ]);

  // What has changed stays measured from the first look, or the last comments, so that a reload does not lose it.
  const { mutate: noteSeen, error: unnoted } = useChange("reviewSeen");
  useEffect(() => {
    if (work.seen_at === null) {
      noteSeen({ id: work.id, version: work.version });
    }
  }, [work, noteSeen]);

  const files = useMemo(() => ((view === "since" ? work.since : work.files) ?? []).map(readFile), [work, view]);
  const findings = useMemo(() => work.report.findings ?? [], [work]);
  const detail = latest && !isTaken(standing) && !standing.landing?.left_out && row.group === "needs_you" && row.detail;
  const top = (jump: Jump) => (
    <>
      {detail && (
        <Notice tone="warn">
          <Sentence text={detail} />
        </Notice>
      )}
      <Evidence work={work} files={files} jump={jump} />
      {view === "since" && work.seen_at && (
        <p className="dim">
          {files.length > 0 ? "Below is only what its author has changed" : "Its author has changed nothing"} since you looked, at{" "}
          {clock(work.seen_at)}.
        </p>
      )}
      {view === "whole" && files.length === 0 && <p className="dim">It has no change to show.</p>}
    </>
  );
  const bar = (
    <>
      <Queue id={row.id} />
      <Decide {...{ work, standing, pad, actions, asked }} current={latest && view !== "race"} onAsk={setAsked} />
    </>
  );
  return (
    <Writing value={work.isolated && view !== "race" ? { pad, version: work.version } : null}>
      <Screen title={visible(row.title)} bar={bar} fill>
        <div className="review-toolbar row wrap">
          {(latest || !row.ended) && <Verdict standing={standing} />}
          <span className="grow" />
          {views.length > 1 && <Choice label="View" options={views} value={view ?? ""} onChange={setView} />}
          <span className="wide-only">
            <Choice label="Layout" options={layouts} value={layout} onChange={setLayout} />
          </span>
        </div>
        <Problem error={error ?? pad.readError ?? (latest ? unnoted : null)} />
        {pad.saveError && (
          <Notice tone="bad">
            <b>Your comments are not saved.</b> <Sentence text={pad.saveError.message} />{" "}
            <Button onClick={() => void save()}>Try again</Button>
          </Notice>
        )}
        {!row.ended && (
          <Notice tone="busy">
            It is under way again, and below is the version before. <Link href={`/live/${row.id}`}>Watch it</Link>
          </Notice>
        )}
        {row.ended && !latest && (
          <Notice tone="warn">
            <span className="row wrap">
              <span className="grow">There is a new version. Below is the one before, with its evidence.</span>
              <Button look="main" Icon={RefreshCw} hint="r" onClick={onLatest}>
                Show the new version
              </Button>
            </span>
          </Notice>
        )}
        <Outcome standing={standing} actions={actions} asking={asked !== undefined} />
        {view === "race" ? <Races work={work} layout={layout} /> : <Changes key={view} {...{ files, findings, layout, top }} />}
        <Log id={work.id} />
      </Screen>
    </Writing>
  );
}
