import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { call, Failure } from "../api/call";
import { useChange } from "../api/hooks";
import { addressOf, type Base, type Origin } from "./drafts";
import type { Editing } from "./history";

/** The exit code of a save that would have overwritten something. */
const rejected = 1;

export function useSave(origin: Origin, history: Editing, opened: Base, selected: string) {
  const [, go] = useLocation();
  const { repo, file } = origin;
  const { text, base } = history;
  const saving = useChange("save_plan");
  const savingAs = useChange("save_plan");
  const [changedMeanwhile, setChangedMeanwhile] = useState(opened.version !== base.version);
  const settle = () => {
    setChangedMeanwhile(false);
    saving.reset();
  };
  const loading = useMutation({
    mutationFn: () => call("open_plan", { repo, path: file }),
    onSuccess: (now) => {
      history.load(now);
      settle();
    },
  });
  const refused = saving.error instanceof Failure && saving.error.exitCode === rejected ? saving.error.message : undefined;
  const outside = `${file} was changed or removed outside since these edits began. Save yours under another name, or load the file.`;
  return {
    conflict: refused ?? (changedMeanwhile ? outside : undefined),
    error: loading.error ?? (refused ? null : saving.error),
    saving: saving.isPending,
    loading: loading.isPending,
    load: () => loading.mutate(),
    save() {
      loading.reset();
      // Not mutate's own callback, which is dropped if the screen is left meanwhile.
      const done = (now: Base) => {
        history.saved(origin, now);
        setChangedMeanwhile(false);
      };
      saving.mutateAsync({ repo, path: file, text, version: base.version }).then(done, () => undefined);
    },
    async saveAs(path: string) {
      const now = await savingAs.mutateAsync({ repo, path, text, version: "" });
      const as = { repo, file: now.path, blueprint: "" };
      history.saved(as, now);
      settle();
      loading.reset();
      go(addressOf(as, selected), { replace: !file });
    },
  };
}
