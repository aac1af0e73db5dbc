import type { UseQueryResult } from "@tanstack/react-query";
import { Component, type ReactNode } from "react";
import { Empty } from "./Empty";
import { Problem } from "./Notice";

export function Spinner({ centered }: { centered?: boolean }) {
  return centered ? <span className="spinner centered" role="status" aria-label="Loading" /> : <span className="spinner" aria-hidden />;
}

/** Shows what was read, or that it is on its way, or why it failed. An earlier answer stays beside a failure. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  return (
    <>
      <Problem error={query.error} />
      {query.data === undefined ? query.error === null && <Spinner centered /> : children(query.data)}
    </>
  );
}

interface BoundaryProps {
  resetOn: string;
  children: ReactNode;
}

/** Keeps a screen that throws from taking the whole page with it. */
export class Boundary extends Component<BoundaryProps, { error: Error | null }> {
  override state: { error: Error | null } = { error: null };

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override componentDidUpdate(before: BoundaryProps, { error }: { error: Error | null }) {
    if (error && before.resetOn !== this.props.resetOn) {
      this.setState({ error: null });
    }
  }

  override render() {
    const { error } = this.state;
    if (!error) {
      return this.props.children;
    }
    // A browser never asks again for a script that it failed to load, as while the server was stopped.
    return (
      <Empty title="This screen could not be shown">
        <Problem error={error} />
        <button type="button" className="button main" onClick={() => location.reload()}>
          Reload the page
        </button>
      </Empty>
    );
  }
}
