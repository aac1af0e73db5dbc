import { MessageSquare } from "lucide-react";
import { useState } from "react";
import { useChange } from "../api/hooks";
import type { LiveBegun } from "../api/types.gen";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { useDraft } from "../parts/draft";
import { Field } from "../parts/Field";
import { useKeys } from "../parts/keys";
import { Problem, Warnings } from "../parts/Notice";

export interface Target {
  id: string;
  ended: boolean;
  remote: boolean;
}

interface Props {
  /** There is no button without one. */
  target: Target | false;
  /** Who hears it. The draft is kept under this and the address. */
  who: string;
  onSent: (id: string) => void;
}

const verb = ({ ended }: Target) => (ended ? "Continue" : "Steer");

export function Steer({ target, who, onSent }: Props) {
  // The message is for the run that was on screen, whatever follows it meanwhile.
  const [seen, setSeen] = useState<Target | false>(false);
  useKeys(target ? [{ key: "s", does: "Steer the agent, or have it go on", run: () => setSeen(target) }] : []);
  return (
    <>
      {target && (
        <Button Icon={MessageSquare} hint="s" onClick={() => setSeen(target)}>
          {verb(target)}
        </Button>
      )}
      {seen && <Message target={seen} who={who} onSent={onSent} onClose={() => setSeen(false)} />}
    </>
  );
}

function Message({ target, who, onSent, onClose }: Props & { target: Target; onClose: () => void }) {
  const steer = useChange("steer");
  const [message, setMessage] = useDraft(`steer ${location.pathname} ${who}`);
  const [rewind, setRewind] = useState(false);
  const leave = (next = steer.data) => {
    onClose();
    if (next) {
      onSent(next.id);
    }
  };
  const send = () => {
    // Unlike the promise, onSuccess is dropped with the dialog, and so takes nobody from another screen.
    const onSuccess = (next: LiveBegun) => Boolean(next.warnings?.length) || leave(next);
    if (message.trim() && !steer.isPending) {
      steer.mutateAsync({ id: target.id, message, rewind }, { onSuccess }).then(() => setMessage(""), () => undefined);
    }
  };
  const help = target.ended ? "Its session goes on with your message." : "It is interrupted, and its session goes on with your message.";
  return (
    <Dialog title={`${verb(target)} ${who}`} onClose={() => leave()}>
      <Field label="Message" help={help}>
        <textarea
          rows={5}
          data-focus
          value={message}
          onChange={(event) => setMessage(event.target.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send()}
        />
      </Field>
      {!target.remote && (
        <label className="row">
          <input type="checkbox" checked={rewind} onChange={(event) => setRewind(event.target.checked)} />
          Rewind: first set aside what its last run changed
        </label>
      )}
      <Problem error={steer.error} />
      <Warnings list={steer.data?.warnings} />
      <div className="row">
        {steer.isSuccess ? (
          <Button onClick={() => leave()}>It was sent</Button>
        ) : (
          <Button look="main" hint="Ctrl+Enter" busy={steer.isPending} disabled={!message.trim()} onClick={send}>
            {rewind ? "Rewind and send" : "Send"}
          </Button>
        )}
      </div>
    </Dialog>
  );
}
