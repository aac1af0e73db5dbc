import { X } from "lucide-react";
import { useEffect, useState } from "react";
import { queries } from "../api/hooks";
import { Button } from "./Button";
import { Notice, Sentence } from "./Notice";

/** The failures of actions whose dialog or screen was left while they went on. */
export function Missed() {
  const [missed, setMissed] = useState<Error[]>([]);
  useEffect(() => {
    const left = new WeakSet<object>();
    return queries.getMutationCache().subscribe((event) => {
      if (event.type === "observerRemoved") {
        left.add(event.mutation);
      } else if (event.type === "observerAdded") {
        left.delete(event.mutation);
      } else if (event.type === "updated" && event.action.type === "error" && left.has(event.mutation)) {
        const error = event.action.error as Error;
        setMissed((earlier) => [...earlier, error]);
      }
    });
  }, []);
  return missed.map((error, i) => (
    <Notice key={i} tone="bad">
      <div className="row">
        <span className="grow">
          <strong>What you began has failed.</strong> <Sentence text={error.message} />
        </span>
        <Button look="quiet" Icon={X} aria-label="Dismiss" onClick={() => setMissed(missed.toSpliced(i, 1))} />
      </div>
    </Notice>
  ));
}
