import type { ReactNode } from "react";
import type { Finding, ReviewVersion } from "../api/types.gen";
import { plural, visible } from "../parts/format";
import { Sentence, Warnings } from "../parts/Notice";
import { State } from "../parts/State";
import type { Jump } from "./Changes";
import { Checks, Fact, proofFacts } from "./Checks";
import { FindingText, placeName, severityTone } from "./NoteList";
import { placeOfFinding } from "./notes";
import type { File } from "./patch";

function Part({ name, children }: { name: string; children: ReactNode }) {
  return (
    <>
      <dt className="dim">{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Listed({ finding, files, jump }: { finding: Finding; files: File[]; jump: Jump }) {
  const { file, line } = placeOfFinding(files, finding);
  const gist = visible(finding.problem).replaceAll("`", "").replace(/(?<=^.{160}).+/su, "…");
  const place = placeName(finding.file, finding.line);
  return (
    <div className="review-fact">
      <State state={finding.severity} tone={severityTone(finding)} />
      {file ? (
        <button type="button" className="review-link grow" onClick={() => jump(file, line)}>
          <code>{place}</code> <span>{gist}</span>
        </button>
      ) : (
        <div className="grow">
          {place && <code>{place}</code>}
          <FindingText finding={finding} />
        </div>
      )}
    </div>
  );
}

/** What was measured, and beside it what the agents say. */
export function Evidence({ work, files, jump }: { work: ReviewVersion; files: File[]; jump: Jump }) {
  const { report } = work;
  const findings = report.findings ?? [];
  const stages = (work.stages ?? []).filter((stage) => stage.verify?.length);
  const [subject, ...body] = visible(work.message).split("\n");
  const proof = proofFacts(report.proof, work.tests_note);
  return (
    <>
      <Warnings list={report.warnings?.map(visible)} />
      <section className="review-evidence panel" aria-label="Evidence">
        <dl>
          <Part name="Checks">
            <Checks checks={report.verify} />
            {!report.verify?.length && <Fact tone="warn">{stages.length > 0 ? "None ran on the merged work" : "None ran"}</Fact>}
            {stages.map((stage) => (
              <Checks key={stage.task} checks={stage.verify} task={stage.task} />
            ))}
          </Part>
          {proof.length > 0 && <Part name="Proof">{proof}</Part>}
        </dl>
        <dl>
          <Part name="Review">
            {findings.map((finding, i) => (
              <Listed key={i} finding={finding} files={files} jump={jump} />
            ))}
            {findings.length === 0 && report.reviewed && <Fact tone="good">No findings, after {plural(report.rounds, "round")}</Fact>}
            {findings.length === 0 && !report.reviewed && <Fact tone="idle">No findings are on record</Fact>}
          </Part>
          {report.summary && (
            <Part name="Summary">
              <p className="prose review-told">
                <Sentence text={visible(report.summary)} />
              </p>
            </Part>
          )}
          {work.message && (
            <Part name="Commit">
              <div className="prose review-told">
                <b>{subject}</b>
                <p className="dim">{body.join("\n").trim()}</p>
              </div>
            </Part>
          )}
        </dl>
      </section>
    </>
  );
}
