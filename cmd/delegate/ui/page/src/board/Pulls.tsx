import { useQuery } from "@tanstack/react-query";
import { call } from "../api/call";
import { refresh } from "../api/hooks";
import { Problem, Warnings } from "../parts/Notice";

const minute = 60_000;

/** No file tells of a change on GitHub, so while it is shown this asks once a minute. */
export function Pulls() {
  const pulls = useQuery({
    queryKey: ["refreshPulls"],
    queryFn: () => call("refreshPulls", {}).finally(() => void refresh()),
    refetchInterval: minute,
    staleTime: minute,
  });
  return (
    <>
      <Problem error={pulls.error} />
      <Warnings list={pulls.data?.warnings} />
    </>
  );
}
