import { Check as Tick, Minus, TriangleAlert, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Check, Proof } from "../api/types.gen";
import { useParam } from "../parts/address";
import { duration, visible } from "../parts/format";
import { Sentence } from "../parts/Notice";

const marks = { good: [Tick, "passed"], bad: [X, "failed"], warn: [TriangleAlert, "warning"], idle: [Minus, "note"] } as const;

/** One line of evidence, with the log that bears it out. */
export function Fact({ tone, log, children }: { tone: keyof typeof marks; log?: string | null; children: ReactNode }) {
  const [, openLog] = useParam("log");
  const [Icon, word] = marks[tone];
  return (
    <div className="review-fact" data-tone={tone}>
      <Icon className="toned" role="img" aria-label={word} />
      <div className="grow">{children}</div>
      {log && (
        <button type="button" className="review-link" onClick={() => openLog(log)}>
          Log
        </button>
      )}
    </div>
  );
}

export function Checks({ checks, task }: { checks: Check[] | null; task?: string }) {
  return checks?.map(({ command, failure, tests, duration_ms, log }, i) => {
    const counted = tests && `${tests.passed} of ${tests.passed + tests.failed + tests.skipped} tests passed`;
    const took = duration_ms < 10_000 ? `${(duration_ms / 1000).toFixed(1)}s` : duration(duration_ms / 1000);
    const about = [task && `in ${task}`, counted, tests?.skipped && `${tests.skipped} skipped`, took];
    return (
      <Fact key={i} tone={failure === null ? "good" : "bad"} log={log}>
        <code>{visible(command)}</code> <span className="dim">{about.filter(Boolean).join(", ")}</span>
        {failure !== null && <p className="prose toned">{visible(failure)}</p>}
      </Fact>
    );
  });
}

const trees = [
  {
    tree: "original_tests",
    passed: ["good", "The original tests pass"],
    failed: ["bad", "The original tests fail"],
  },
  {
    tree: "new_tests_alone",
    passed: ["warn", "Its tests pass on the old code too, so they show no change"],
    failed: ["good", "Its tests fail on the old code"],
  },
  {
    tree: "before",
    passed: ["idle", "The checks passed before the work"],
    failed: ["idle", "The checks failed before the work"],
  },
] as const;

/** What the checks gave on other trees, and what speaks against trusting them. */
export function proofFacts(proof: Proof | null, testsNote = ""): ReactNode[] {
  const results = trees.flatMap((about) => {
    const result = proof?.[about.tree];
    return result ? [{ tone: about[result][0], text: about[result][1], log: proof.logs[about.tree] }] : [];
  });
  const doubts = [testsNote, proof?.tests_not_run, proof?.not_run].flatMap((text) => (text ? [text] : []));
  return [...results, ...doubts.map((text) => ({ tone: "warn" as const, text, log: null }))].map(({ tone, text, log }) => (
    <Fact key={text} tone={tone} log={log}>
      <Sentence text={visible(text.charAt(0).toUpperCase() + text.slice(1))} />
    </Fact>
  ));
}
