import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useRead } from "../api/hooks";
import { useParam } from "../parts/address";
import { Button } from "../parts/Button";
import { useKeys } from "../parts/keys";

/** Steps through the work that waits for a review. After the last comes the board. */
export function Queue({ id }: { id: string }) {
  const [, go] = useLocation();
  const [layout] = useParam("layout");
  const queue = useRead("reviewQueue", {}, { live: "state" });
  const rows = queue.data?.rows ?? [];
  const at = rows.findIndex((row) => row.id === id);
  // A piece that has been dealt with leaves the queue, and the next takes its place.
  const [place, setPlace] = useState(0);
  if (at >= 0 && at !== place) {
    setPlace(at);
  }
  const next = at >= 0 ? rows[at + 1] : (rows[place] ?? rows[0]);
  const previous = rows[Math.min(place, rows.length) - 1];
  const open = (id: string) => go(`/review/${id}${layout && `?${new URLSearchParams({ layout }).toString()}`}`);
  const forward = () => queue.isPending || (next ? open(next.id) : go("/"));
  const back = () => previous && open(previous.id);
  useKeys([
    { key: "n", does: "Next piece of work", run: forward },
    { key: "p", does: "Previous piece of work", run: back },
  ]);
  return (
    <div className="review-queue dim number" title={queue.error?.message}>
      <Button look="quiet" Icon={ChevronLeft} aria-label="Previous piece of work" disabled={!previous} onClick={back} />
      {queue.data && (at >= 0 ? `${at + 1} of ${rows.length}` : `${rows.length} left`)}
      <Button look="quiet" Icon={ChevronRight} aria-label={next ? "Next piece of work" : "Back to the board"} onClick={forward} />
    </div>
  );
}
