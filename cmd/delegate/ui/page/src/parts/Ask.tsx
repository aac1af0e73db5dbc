import type { ReactNode } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Problem } from "./Notice";

interface Props {
  title: string;
  verb: string;
  /** What it says while the action is under way. */
  doing?: string;
  action?: { isPending: boolean; error: Error | null };
  ready?: boolean;
  danger?: boolean;
  onGo: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before an action. It can be closed meanwhile, and the action goes on. */
export function Ask({ title, verb, doing, action, ready = true, danger = false, onGo, onClose, children }: Props) {
  const go = () => ready && !action?.isPending && onGo();
  return (
    <Dialog title={title} onClose={onClose}>
      <div className="stack ask" onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && go()}>
        {children}
        <Problem error={action?.error ?? null} />
        <div className="row">
          <span className="dim grow" role="status">
            {action?.isPending && doing}
          </span>
          <Button onClick={onClose}>{action?.isPending ? "Hide" : "Go back"}</Button>
          <Button look={danger ? "danger" : "main"} data-focus busy={action?.isPending ?? false} disabled={!ready} onClick={go}>
            {verb}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
