import { useMutation } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { useState } from "react";
import { refresh } from "../api/hooks";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/Button";
import { useKeys } from "../parts/keys";
import { Warnings } from "../parts/Notice";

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
  const doing = useMutation({ mutationFn: deed.act, onSettled: refresh, onSuccess: (warnings) => Boolean(warnings?.length) || onClose() });
  return (
    <Ask title={deed.question} verb={label} action={doing} ready={!doing.isSuccess} onGo={doing.mutate} {...{ danger, onClose }}>
      <p className="prose">{deed.effect}</p>
      <Warnings list={doing.data} />
    </Ask>
  );
}
