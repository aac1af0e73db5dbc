import { useState } from "react";
import type { UsageGroup } from "../api/types.gen";
import { plural } from "../parts/format";
import { largest, leftOut, type Measure } from "./measures";

const day = 86_400_000;
const mostDays = 366;

/** The dates up to today: so many, or else from the first that has a run. */
function dates(today: string, days: number, first = today) {
  const end = Date.parse(today);
  const count = Math.min(mostDays, days || Math.max(7, (end - Date.parse(first)) / day + 1));
  return Array.from({ length: count }, (_, i) => new Date(end - (count - 1 - i) * day).toISOString().slice(0, 10));
}

const short = (date: string) => new Date(date).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export function Days({ groups, today, days, measure }: { groups: UsageGroup[]; today: string; days: number; measure: Measure }) {
  const all = dates(today, days, groups[0]?.key ?? undefined);
  const [pointed, point] = useState(today);
  const byDate = new Map(groups.map((group) => [group.key, group]));
  const most = largest(measure, all.flatMap((date) => byDate.get(date) ?? []));
  const describe = (date: string) => {
    const group = byDate.get(date);
    const figures = group ? `${measure.show(measure.of(group))} ${leftOut(measure, group)}`.trim() : "";
    return `${short(date)}: ${group ? `${figures}, of ${plural(group.runs, "run")}` : "no runs"}`;
  };
  const step = (key: string) => point(all[all.indexOf(pointed) + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)] ?? pointed);
  return (
    <section className="panel usage-part" aria-label="By day">
      <div className="row wrap">
        <h2 className="grow">{measure.name} by day</h2>
        <output className="dim number">{describe(pointed)}</output>
      </div>
      <div className="usage-plot">
        <div className="usage-scale dim number" aria-hidden>
          <span>{most > 0 && measure.show(most)}</span>
          <span>{most > 0 && measure.show(most / 2)}</span>
          <span>0</span>
        </div>
        <div className="usage-days" role="group" aria-label="Days" tabIndex={0} onKeyDown={(event) => step(event.key)}>
          {all.map((date) => {
            const group = byDate.get(date);
            const value = group ? (measure.of(group) ?? 0) : 0;
            return (
              <div key={date} role="img" aria-label={describe(date)} data-pointed={date === pointed} onPointerEnter={() => point(date)}>
                {group && measure.unknown(group) > 0 && <i className="usage-unknown" />}
                {value > 0 && <i className="usage-known" style={{ height: `${(100 * value) / most}%` }} />}
              </div>
            );
          })}
        </div>
        <div className="usage-dates dim" aria-hidden>
          <span>{short(all[0] ?? today)}</span>
          {groups.some((group) => measure.unknown(group) > 0) && (
            <span className="row">
              <i className="usage-unknown" /> some runs unknown
            </span>
          )}
          <span>{short(today)}</span>
        </div>
      </div>
    </section>
  );
}
