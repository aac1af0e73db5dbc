import { useMutation } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { useState } from "react";
import { refresh } from "../api/hooks";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { useKeys } from "../parts/keys";
import { Problem, Warnings } from "../parts/Notice";

/** What is about to be done. It is fixed when the dialog opens, so that news cannot turn it on something else. */
export interface Deed {
  question: string;
  effect: string;
  act: () => Promise<string[] | null>;
}

interface Props {
  label: string;
  Icon: LucideIcon;
  hint?: string;
  danger?: boolean;
  /** There is no button while there is nothing to do. */
  deed: Deed | false;
}

/** A button that asks first, and whose dialog shows the progress and the failure. */
export function Confirm({ label, Icon, hint, danger, deed }: Props) {
  const [asked, setAsked] = useState<Deed | false>(false);
  useKeys(hint && deed ? [{ key: hint, does: label, run: () => setAsked(deed) }] : []);
  return (
    <>
      {deed && (
        <Button Icon={Icon} hint={hint} onClick={() => setAsked(deed)}>
          {label}
        </Button>
      )}
      {asked && <Asking deed={asked} label={label} danger={danger} onClose={() => setAsked(false)} />}
    </>
  );
}

function Asking({ deed, label, danger, onClose }: { deed: Deed; label: string; danger?: boolean; onClose: () => void }) {
  const doing = useMutation({ mutationFn: deed.act, onSettled: refresh, onSuccess: (warnings) => warnings?.length ?? onClose() });
  return (
    <Dialog title={deed.question} onClose={onClose}>
      <p className="prose">{deed.effect}</p>
      <Problem error={doing.error} />
      <Warnings list={doing.data} />
      <div className="row">
        {!doing.isSuccess && (
          <Button look={danger ? "danger" : "main"} busy={doing.isPending} data-focus onClick={() => doing.mutate()}>
            {label}
          </Button>
        )}
        <Button onClick={onClose}>Go back</Button>
      </div>
    </Dialog>
  );
}
