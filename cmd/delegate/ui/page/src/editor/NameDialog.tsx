import { useState } from "react";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Field } from "../parts/Field";
import { Problem } from "../parts/Notice";

interface Props {
  title: string;
  label: string;
  help: string;
  action: string;
  initial?: string;
  /** If it throws, the dialog stays, and says why. */
  onName: (name: string) => unknown;
  onClose: () => void;
}

export function NameDialog({ title, label, help, action, initial = "", onName, onClose }: Props) {
  const [name, setName] = useState(initial);
  const [error, setError] = useState<Error | null>(null);
  const [busy, setBusy] = useState(false);
  async function submit() {
    setBusy(true);
    try {
      await onName(name.trim());
      onClose();
    } catch (thrown) {
      setError(thrown as Error);
      setBusy(false);
    }
  }
  return (
    <Dialog {...{ title, onClose }}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          void submit();
        }}
      >
        <Field {...{ label, help }}>
          <input data-focus required pattern=".*\S.*" spellCheck={false} value={name} onChange={(event) => setName(event.target.value)} />
        </Field>
        <Problem error={error} />
        <div className="row editor-end">
          <Button type="submit" look="main" busy={busy}>
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
