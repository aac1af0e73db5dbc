import type { UsageGroup } from "../api/types.gen";
import { dollars, duration, plural, tokens } from "../parts/format";

export interface Measure {
  name: string;
  /** Null where no run reported it. */
  of: (group: UsageGroup) => number | null;
  /** The runs that are missing from the sum. */
  unknown: (group: UsageGroup) => number;
  show: (value: number | null) => string;
}

export const measures = {
  tokens: { name: "Tokens", of: (g) => g.total_tokens, unknown: (g) => g.tokens_unknown, show: tokens },
  cost: { name: "Cost", of: (g) => g.cost_usd, unknown: (g) => g.cost_unknown, show: dollars },
  time: { name: "Time", of: (g) => g.elapsed_s, unknown: () => 0, show: (s) => hours(s ?? 0) },
} satisfies Record<string, Measure>;

function hours(seconds: number) {
  return seconds < 86400 ? duration(seconds) : `${Math.round(seconds / 3600).toLocaleString("en")}h`;
}

/** What a known sum leaves out, or nothing. */
export function leftOut(measure: Measure, group: UsageGroup) {
  const runs = measure.unknown(group);
  return runs > 0 && measure.of(group) !== null ? `+ ${plural(runs, "run")} unknown` : "";
}

export function largest(measure: Measure, groups: UsageGroup[]) {
  return Math.max(0, ...groups.map((group) => measure.of(group) ?? 0));
}
