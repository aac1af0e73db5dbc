import { useChange } from "../api/hooks";

export type Actions = ReturnType<typeof useActions>;

/** What can be done with a piece. The last one's progress and outcome stay on screen once its dialog has gone. */
export function useActions() {
  const all = {
    land: useChange("reviewLand"),
    apply: useChange("reviewApply"),
    discard: useChange("reviewDiscard"),
    send: useChange("reviewSend"),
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
