import type { Api, RouteFailure } from "./types.gen";

export type Name = keyof Api;
export type In<N extends Name> = Api[N]["in"];
export type Out<N extends Name> = Api[N]["out"];

/** A request that failed. Without an exit code it never reached the service. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly exitCode?: number,
  ) {
    super(message);
  }
}

/** Keeps the key that the token was traded for, and takes it out of the address. */
export function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key !== null) {
    localStorage.setItem("key", key);
    history.replaceState(null, "", location.pathname + location.search);
  }
}

export async function call<N extends Name>(name: N, input: In<N>, signal?: AbortSignal): Promise<Out<N>> {
  const headers = { "Content-Type": "application/json", "X-Delegate-Key": localStorage.getItem("key") ?? "" };
  const response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(input), signal }).catch(() => {
    throw new Failure("delegate does not answer. Run `delegate ui` again; your work goes on without it.");
  });
  if (response.ok) {
    return (await response.json()) as Out<N>;
  } else if (response.status !== 422) {
    throw new Failure(await response.text());
  }
  const failure = (await response.json()) as RouteFailure;
  throw new Failure(failure.error, failure.exit_code);
}
