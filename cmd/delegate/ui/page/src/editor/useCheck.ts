import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { call } from "../api/call";
import type { EditorDraft } from "../api/types.gen";

/** Has the planner check the text whenever typing pauses. The last answer stays until the next has come. */
export function useCheck({ repo, path, text }: EditorDraft) {
  const [paused, setPaused] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setPaused(text), 150);
    return () => clearTimeout(timer);
  }, [text]);
  // No answer is kept, since the config or a schema's file may have changed by the next time.
  const { data, error, isFetching } = useQuery({
    queryKey: ["check_plan", repo, path, paused],
    queryFn: ({ signal }) => call("check_plan", { repo, path, text: paused }, signal),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return { checked: data, error, checking: isFetching || paused !== text };
}
