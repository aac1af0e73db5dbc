import { ChartColumn } from "lucide-react";
import { Link } from "wouter";
import { useRead } from "../api/hooks";
import type { UsageCharts } from "../api/types.gen";
import { useParam } from "../parts/address";
import { Empty } from "../parts/Empty";
import { Choice } from "../parts/Field";
import { baseName, plural } from "../parts/format";
import { Loaded } from "../parts/Loaded";
import { Notice } from "../parts/Notice";
import { Screen } from "../parts/Screen";
import { Days } from "./Days";
import { Groups, Outcomes } from "./Groups";
import { leftOut, measures } from "./measures";
import "./usage.css";

const spans = [["7", "7 days"], ["30", "30 days"], ["90", "90 days"], ["0", "All"]] as const;

export default function Usage() {
  const [asked, setDays] = useParam("days", "30");
  const days = spans.find(([span]) => span === asked)?.[0] ?? "30";
  const usage = useRead("usage", { days: Number(days) }, { keep: true });
  return (
    <Screen title="Usage" bar={<Choice label="Time span" options={spans} value={days} onChange={setDays} />}>
      <Loaded query={usage}>{(charts) => <Charts charts={charts} days={Number(days)} />}</Loaded>
    </Screen>
  );
}

function Charts({ charts, days }: { charts: UsageCharts; days: number }) {
  const [shown, show] = useParam("of", "tokens");
  const measure = Object.entries(measures).find(([key]) => key === shown)?.[1] ?? measures.tokens;
  const { total, damaged, note } = charts.by_day;
  if (total.runs === 0) {
    return (
      <Empty title={days ? "No runs in this time" : "No runs yet"} Icon={ChartColumn}>
        <p>Tokens, cost and time are charted here once agents have worked.</p>
        <Link href="/new">Start some work</Link>
      </Empty>
    );
  }
  return (
    <>
      <div className="usage-totals" role="group" aria-label="What to chart">
        {Object.entries(measures).map(([key, each]) => (
          <button key={key} type="button" className="panel" aria-pressed={each === measure} onClick={() => show(key)}>
            <span className="dim">{each.name}</span>
            <b className="number">{each.show(each.of(total))}</b>
            <small className="dim">{leftOut(each, total) || plural(total.runs, "run")}</small>
          </button>
        ))}
      </div>
      {damaged > 0 && <Notice tone="warn">Not counted: {plural(damaged, "damaged run")}.</Notice>}
      <Days key={days} groups={charts.by_day.groups ?? []} today={charts.today} days={days} measure={measure} />
      <div className="usage-pair">
        <Groups by="agent" groups={charts.by_agent.groups ?? []} measure={measure} name={(key) => key ?? "unknown"} />
        <Groups by="repository" groups={charts.by_repo.groups ?? []} measure={measure} name={(key) => (key ? baseName(key) : "none")} />
      </div>
      <Outcomes groups={charts.by_agent.groups ?? []} />
      <p className="dim">{note} Pruned runs are in no total.</p>
    </>
  );
}
