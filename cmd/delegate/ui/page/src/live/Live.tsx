import "./live.css";
import { lazy } from "react";
import { Redirect, useParams, useSearch } from "wouter";
import { useRead } from "../api/hooks";
import { Loaded } from "../parts/Loaded";
import { Screen } from "../parts/Screen";
import { Overview } from "./Overview";
import { RunScreen } from "./RunScreen";
import { isFlow } from "./words";

// Only a flow needs the graph's libraries.
const FlowScreen = lazy(() => import("./FlowScreen"));

export default function Live() {
  const { id } = useParams<{ id?: string }>();
  if (id === undefined) {
    return <Overview />;
  } else if (/^(last$|[0-9a-f]{6}($|\.))/.test(id)) {
    return <ShortId id={id} />;
  }
  return isFlow(id) ? <FlowScreen key={id} id={id} /> : <RunScreen key={id} id={id} />;
}

function ShortId({ id }: { id: string }) {
  const search = useSearch();
  const found = useRead("watch_find", { id });
  return (
    <Screen title="Live">
      <Loaded query={found}>
        {(whole) => !found.isFetching && <Redirect replace to={`/live/${whole.id}${search && "?"}${search}`} />}
      </Loaded>
    </Screen>
  );
}
