import { useRead } from "../api/hooks";
import { useParam } from "../parts/address";
import { Dialog } from "../parts/Dialog";
import { baseName, visible } from "../parts/format";
import { Loaded } from "../parts/Loaded";
import { Notice } from "../parts/Notice";

/** A failure is told at the end of a log. */
function showEnd(text: HTMLElement | null) {
  text?.scrollTo(0, text.scrollHeight);
  text?.focus();
}

/** The log that the address names. */
export function Log({ id }: { id: string }) {
  const [path, setPath] = useParam("log", "", { replace: true });
  const log = useRead("reviewLog", { id, path }, { enabled: path !== "" });
  return (
    path && (
      <Dialog title={baseName(path)} onClose={() => setPath("")}>
        <Loaded query={log}>
          {({ text, skipped }) => (
            <>
              {skipped > 0 && <Notice>This is its end. All of it is in {path}</Notice>}
              <pre ref={showEnd} className="review-log" tabIndex={0}>
                {visible(text) || "It printed nothing."}
              </pre>
            </>
          )}
        </Loaded>
      </Dialog>
    )
  );
}
