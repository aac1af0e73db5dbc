export type Tone = "good" | "warn" | "bad" | "busy" | "idle";

const states: Record<Tone, string[]> = {
  good: ["ready", "landed", "applied", "successful", "done", "passed"],
  warn: ["needs_you", "waiting", "blocked", "gated", "stalled", "adrift", "unreachable", "abandoned"],
  bad: ["failed", "lost", "damaged"],
  busy: ["running", "starting", "verifying", "dispatched"],
  idle: [],
};

export function toneOf(state: string): Tone {
  return (Object.keys(states) as Tone[]).find((tone) => states[tone].includes(state)) ?? "idle";
}

/** The state of an item, a task, a run or a flow. */
export function State({ state, tone = toneOf(state) }: { state: string; tone?: Tone }) {
  return (
    <span className="state" data-tone={tone}>
      {state.replaceAll("_", " ")}
    </span>
  );
}
