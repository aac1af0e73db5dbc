import { useMutation } from "@tanstack/react-query";
import { call, type In } from "../api/call";
import { refresh, useChange } from "../api/hooks";
import { save } from "./pad";

export type Actions = ReturnType<typeof useActions>;

export const whileLanding = "Committing and checking it. A signature or a hook may ask in the terminal of delegate ui.";

/** What can be done with a piece. The last one's progress and outcome stay on screen once its dialog has gone. */
export function useActions() {
  const all = {
    land: useChange("reviewLand"),
    apply: useChange("reviewApply"),
    discard: useChange("reviewDiscard"),
    // A comment that was stored after it was sent would come back as unsent.
    send: useMutation({ mutationFn: (sending: In<"reviewSend">) => save().then(() => call("reviewSend", sending)), onSettled: refresh }),
    mend: useChange("reviewMend"),
  };
  const list = Object.values(all);
  return {
    ...all,
    busy: list.some((action) => action.isPending),
    error: list.find((action) => action.error)?.error ?? null,
    forget: () => list.forEach((action) => action.reset()),
  };
}
