import { FileDiff } from "lucide-react";
import { Link, useLocation } from "wouter";
import { useKeys } from "../parts/keys";

export function ReviewLink({ id }: { id: string }) {
  const [, go] = useLocation();
  useKeys([{ key: "v", does: "Review the work", run: () => go(`/review/${id}`) }]);
  return (
    <Link href={`/review/${id}`} className="button main" aria-keyshortcuts="v">
      <FileDiff />
      Review
    </Link>
  );
}
