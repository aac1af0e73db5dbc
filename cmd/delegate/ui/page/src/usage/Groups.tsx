import type { UsageGroup } from "../api/types.gen";
import { plural } from "../parts/format";
import { largest, leftOut, type Measure } from "./measures";

interface Props {
  by: string;
  groups: UsageGroup[];
  measure: Measure;
  name: (key: string | null) => string;
}

export function Groups({ by, groups, measure, name }: Props) {
  const most = largest(measure, groups);
  return (
    <section className="panel usage-part" aria-label={`By ${by}`}>
      <h2>
        {measure.name} by {by}
      </h2>
      <ul className="usage-groups">
        {groups
          .toSorted((a, b) => (measure.of(b) ?? -1) - (measure.of(a) ?? -1))
          .map((group) => (
            <li key={group.key ?? ""}>
              <div className="row">
                <span className="cut" title={group.key ?? undefined}>
                  {name(group.key)}
                </span>
                <span className="usage-runs dim number">{plural(group.runs, "run")}</span>
                <span className="dim cut">{leftOut(measure, group)}</span>
                <b className="number">{measure.show(measure.of(group))}</b>
              </div>
              <Bar share={most && (measure.of(group) ?? 0) / most} unknown={measure.of(group) === null} />
            </li>
          ))}
      </ul>
    </section>
  );
}

function Bar({ share, unknown }: { share: number; unknown?: boolean }) {
  return (
    <div className={unknown ? "usage-bar usage-unknown" : "usage-bar"}>
      <i className="usage-known" style={{ width: `${100 * share}%` }} />
    </div>
  );
}

function Rate({ count, of }: { count: number; of: number }) {
  return (
    <td>
      <div className="row number">
        {/* Rounding up would show 100% beside a failure. */}
        <b>{Math.floor((100 * count) / of)}%</b>
        <span className="dim">
          {count} of {of}
        </span>
      </div>
      <Bar share={count / of} />
    </td>
  );
}

/** How each agent's work fared. */
export function Outcomes({ groups }: { groups: UsageGroup[] }) {
  const built = groups.flatMap(({ key, work }) => (work?.pieces ? [{ key, ...work }] : []));
  return (
    <section className="panel usage-part" aria-label="Outcomes">
      <h2>What came of the work</h2>
      {built.length === 0 ? (
        <p className="dim">No piece of work has ended in this time.</p>
      ) : (
        <table className="usage-outcomes">
          <thead>
            <tr className="dim">
              <th>Agent</th>
              <th>Passed first time</th>
              <th>Landed</th>
            </tr>
          </thead>
          <tbody>
            {built.map(({ key, pieces, passed_first, landed }) => (
              <tr key={key}>
                <th className="cut">{key}</th>
                <Rate count={passed_first} of={pieces} />
                <Rate count={landed} of={pieces} />
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </section>
  );
}
