import { CircleCheck, TriangleAlert } from "lucide-react";
import { Spinner } from "../parts/Loaded";
import { Sentence } from "../parts/Notice";
import type { useCheck } from "./useCheck";

type Props = ReturnType<typeof useCheck> & { blank: boolean; unreadable: boolean; onShow: () => void };

/** What the planner says. It always has its row, so that nothing jumps while one types. */
export function Verdict({ checked, error, checking, blank, unreadable, onShow }: Props) {
  const fault = error ? undefined : checked?.fault;
  const problem = error?.message ?? fault?.problem;
  const place = [fault?.task, fault?.line ? `line ${fault.line}` : ""].filter(Boolean).join(", ");
  const warnings = problem ? [] : (checked?.warnings ?? []);
  // The last answer is about an earlier text, and this one is not even YAML.
  const valid = checked !== undefined && !(checking && unreadable);
  const tone = blank ? "idle" : problem ? "bad" : "good";
  return (
    <div className="editor-verdict" role="status" aria-label="Check" aria-busy={checking} data-tone={tone}>
      {problem ? <TriangleAlert className="toned" /> : valid ? <CircleCheck className="toned" /> : <Spinner />}
      <div className="grow prose">
        {place && !blank && (
          <button type="button" onClick={onShow}>
            {place}
          </button>
        )}
        <Sentence text={problem ?? (valid ? "The plan is valid." : "Checking…")} />
        {warnings.map((warning, i) => (
          <span key={i} className="toned" data-tone="warn">
            <Sentence text={warning} />
          </span>
        ))}
      </div>
    </div>
  );
}
