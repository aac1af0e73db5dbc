import { call } from "./call";
import { refresh } from "./hooks";

/** Keeps what is read with `live` up to date. */
export async function follow() {
  for (;;) {
    await call("changes", {}).catch(() => undefined);
    await refresh();
    await new Promise((done) => setTimeout(done, 300));
    await refresh();
  }
}
