import type { ReactNode } from "react";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Problem } from "../parts/Notice";

interface Props {
  title: string;
  verb: string;
  /** What it says while the action is under way. */
  doing: string;
  action: { isPending: boolean; error: Error | null };
  ready?: boolean;
  danger?: boolean;
  onGo: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before an action. It can be closed meanwhile, and the action goes on. */
export function Ask({ title, verb, doing, action, ready = true, danger = false, onGo, onClose, children }: Props) {
  const go = () => ready && !action.isPending && onGo();
  return (
    <Dialog title={title} onClose={onClose}>
      <div className="stack review-ask" onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && go()}>
        {children}
        <Problem error={action.error} />
        <div className="row">
          <span className="dim grow" role="status">
            {action.isPending && doing}
          </span>
          <Button onClick={onClose}>{action.isPending ? "Hide" : "Cancel"}</Button>
          <Button look={danger ? "danger" : "main"} data-focus busy={action.isPending} disabled={!ready} onClick={go}>
            {verb}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

export function Consent({ given, onChange, children }: { given: boolean; onChange: (given: boolean) => void; children: ReactNode }) {
  return (
    <label className="review-consent notice" data-tone="warn">
      <input type="checkbox" checked={given} onChange={(event) => onChange(event.target.checked)} />
      <span>{children}</span>
    </label>
  );
}
