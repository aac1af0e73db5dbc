import { Wrench } from "lucide-react";
import { useEffect } from "react";
import type { ReviewStanding } from "../api/types.gen";
import { Button } from "../parts/Button";
import { visible } from "../parts/format";
import { Spinner } from "../parts/Loaded";
import { Notice, Problem, Sentence, Warnings } from "../parts/Notice";
import { whileLanding, type Actions } from "./actions";
import { Fact } from "./Checks";

/** What became of the last landing, and what to do if the piece was left out. */
function Landing({ standing, actions }: { standing: ReviewStanding; actions: Actions }) {
  const landing = standing.landing ?? actions.land.data?.report.pieces?.[0];
  const left = landing?.left_out;
  if (standing.state === "landed") {
    const changed = landing?.repos?.filter((repo) => repo.changed);
    const places = changed ?? [{ prefix: "", branch: landing?.branch ?? "its branch", commit: standing.commit ?? "" }];
    const words = places.map(({ prefix, branch, commit }) => `${branch}${prefix && ` of ${prefix}`} as \`${commit.slice(0, 10)}\``);
    return (
      <Notice tone="good">
        <Sentence text={visible(`Landed on ${words.join(", and on ")}${landing ? `: ${landing.subject}` : ""}`)} />
      </Notice>
    );
  } else if (!left || ["applied", "discarded"].includes(standing.state)) {
    return null;
  }
  const next = left.next !== `delegate land ${standing.row.short_id}` && left.next;
  const mend = () => {
    actions.forget();
    actions.mend.mutate({ id: standing.row.id, version: standing.version });
  };
  return (
    <Notice tone="bad">
      <div className="stack">
        <Fact tone="bad" log={standing.landing?.verify?.find((check) => check.failure !== null)?.log}>
          <b>It has not landed:</b> <Sentence text={visible(left.detail)} />
        </Fact>
        {left.output && <pre className="review-quote">{visible(left.output.trim().split("\n").slice(-10).join("\n"))}</pre>}
        {standing.mendable && left.next?.includes(" --fix") ? (
          <div className="row wrap">
            <Button Icon={Wrench} busy={actions.mend.isPending} onClick={mend}>
              Have its agent mend it
            </Button>
            <span className="dim">It moves to the branch's tip, and comes back here for you to read.</span>
          </div>
        ) : (
          next && <p className="dim">Next: <code>{visible(next)}</code></p>
        )}
      </div>
    </Notice>
  );
}

/** The progress and the outcome of what was last done. A dialog that is open tells of its own. */
export function Outcome({ standing, actions, asking }: { standing: ReviewStanding; actions: Actions; asking: boolean }) {
  const { land, apply, discard, send } = actions;
  const applied = apply.data;
  const inTree = standing.state === "applied";
  const whole = inTree && !applied?.report.held?.length && !applied?.report.kept?.length;
  // After a revert, its report is no longer true.
  const { reset } = apply;
  useEffect(() => (inTree ? reset : undefined), [inTree, reset]);
  const warned = [land.data?.report, applied?.report, discard.data, send.data].flatMap((report) => report?.warnings ?? []);
  // A landing's own error adds nothing to why its piece was left out.
  const failure = land.data?.report.pieces?.[0]?.left_out ? undefined : (land.data?.error ?? applied?.error);
  return (
    <>
      {actions.busy && !asking && (
        <Notice tone="busy">
          <span className="row">
            <Spinner />
            {land.isPending ? whileLanding : "At work"}
          </span>
        </Notice>
      )}
      {!asking && <Problem error={actions.error} />}
      {failure && <Problem error={new Error(failure)} />}
      {applied && !applied.error && (
        <Notice tone={whole ? "good" : "warn"}>
          <p className="prose">{visible(applied.said.charAt(0).toUpperCase() + applied.said.slice(1).trimEnd())}</p>
        </Notice>
      )}
      {standing.row.ended && !land.isPending && <Landing standing={standing} actions={actions} />}
      <Warnings list={warned.map(visible)} />
    </>
  );
}
