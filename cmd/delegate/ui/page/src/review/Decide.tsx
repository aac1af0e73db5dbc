import { FileDown, GitMerge, Send, Trash2 } from "lucide-react";
import { useState } from "react";
import type { ReviewComment, ReviewStanding, ReviewVersion } from "../api/types.gen";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/Button";
import { useDraft } from "../parts/draft";
import { Field } from "../parts/Field";
import { plural, visible } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Sentence } from "../parts/Notice";
import { whileLanding, type Actions } from "./actions";
import { Consent } from "./Consent";
import { Comment } from "./NoteList";
import type { Pad } from "./pad";

export type Question = "land" | "apply" | "discard" | "send";

interface Props {
  work: ReviewVersion;
  standing: ReviewStanding;
  pad: Pad;
  actions: Actions;
  /** What is on screen is the piece's latest version, so it may be acted on. */
  current: boolean;
  asked?: Question;
  onAsk: (question?: Question) => void;
}

/** The buttons, keys and dialogs that send back, discard, apply or land the version that is shown. */
export function Decide({ work, standing, pad, actions, current, asked, onAsk }: Props) {
  const { report } = work;
  // The sign tells a message that has been emptied from one that has not been edited.
  const [edited, setEdited] = useDraft(`message ${work.id} ${work.version}`);
  const message = edited ? edited.slice(1) : work.message;
  const [branch, setBranch] = useState("");
  const [agreed, setAgreed] = useState(false);
  // A refusal that names the flag is the service's word that force would help.
  const [objection, setObjection] = useState(false);
  const open = current && !actions.busy;
  const takeable = standing.row.landable && standing.state !== "landed";
  const may = {
    send: open && work.isolated,
    discard: open && !["landed", "discarded"].includes(standing.state),
    apply: open && takeable && standing.state !== "applied",
    land: open && takeable,
  };
  const ask = (question: Question) => {
    if (may[question]) {
      actions.forget();
      pad.setOpen(null);
      setAgreed(false);
      setObjection(false);
      onAsk(question);
    }
  };
  useKeys([
    { key: "s", does: "Send the comments back", run: () => ask("send") },
    { key: "l", does: "Land", run: () => ask("land") },
    { key: "a", does: "Apply", run: () => ask("apply") },
    { key: "d", does: "Discard", run: () => ask("discard") },
  ]);

  const shown = { id: work.id, version: work.version };
  const onClose = () => onAsk(undefined);
  const after = { onSuccess: onClose, onError: (error: Error) => error.message.includes("--force") && setObjection(true) };
  const accepted = report.accepted && standing.state !== "discarded";
  const onlyTests = report.reason === "original_tests_failed" && standing.state !== "discarded" && !objection;
  const taking = { ...shown, force: agreed && !onlyTests, allow_test_changes: agreed && onlyTests };
  const why = standing.state === "discarded" ? "it was discarded" : standing.row.evidence;
  const consent = (verb: string) =>
    (!accepted || objection) && (
      <Consent given={agreed} onChange={setAgreed}>
        <b>{onlyTests ? `Accept its changes to the tests, and ${verb} it.` : `Force it, and ${verb} it as it is.`}</b>{" "}
        {!accepted && <Sentence text={`It is not accepted: ${visible(why)}.`} />}
      </Consent>
    );
  const beside = (standing.row.repos ?? []).filter(({ prefix }) => report.paths?.some((path) => path.startsWith(`${prefix}/`)));
  const count = pad.written.length;
  const unsent = count > 0 && <p className="dim">You have {plural(count, "comment")} that the agent has not seen.</p>;
  const send = () => {
    pad.setOpen(null);
    actions.send.mutate({ ...shown, comments: pad.written }, after);
  };
  return (
    <div className="row review-decide">
      <Button look="quiet" Icon={Trash2} aria-label="Discard" disabled={!may.discard} onClick={() => ask("discard")} />
      <Button Icon={FileDown} hint="a" disabled={!may.apply} onClick={() => ask("apply")}>
        Apply
      </Button>
      <Button look={count > 0 ? "main" : "plain"} Icon={Send} hint="s" disabled={!may.send} onClick={() => ask("send")}>
        {count > 0 ? `Send ${plural(count, "comment")}` : "Send back"}
      </Button>
      <Button look={accepted && count === 0 ? "main" : "plain"} Icon={GitMerge} hint="l" disabled={!may.land} onClick={() => ask("land")}>
        {accepted || !takeable ? "Land" : "Land anyway"}
      </Button>
      {asked === "land" && (
        <Ask
          title={`Land ${report.short_id}`}
          verb="Land"
          doing={whileLanding}
          action={actions.land}
          ready={(accepted || agreed) && message.trim() !== ""}
          onGo={() => actions.land.mutate({ ...taking, message: message === work.message ? "" : message, branch: branch.trim() }, after)}
          onClose={onClose}
        >
          <Field label="Commit message">
            <textarea className="mono" rows={8} value={message} onChange={(event) => setEdited(`=${event.target.value}`)} />
          </Field>
          <Field label="Branch" help="The branch moves only if the checks pass on the new commit.">
            <input placeholder={report.branch ?? "Name one"} value={branch} onChange={(event) => setBranch(event.target.value)} />
          </Field>
          {unsent}
          {consent("land")}
        </Ask>
      )}
      {asked === "apply" && (
        <Ask
          title={`Apply ${report.short_id}`}
          verb="Apply"
          doing="Writing the files"
          action={actions.apply}
          ready={accepted || agreed}
          onGo={() => actions.apply.mutate(taking, after)}
          onClose={onClose}
        >
          <p className="prose">
            This writes {plural(standing.row.files, "file")} in <code>{standing.row.checkout}</code>
            {beside.map(({ prefix }) => ` and ${visible(prefix)}`).join("")}, and commits nothing.{" "}
            <code>delegate apply {report.short_id} --revert</code> takes it back.
          </p>
          {unsent}
          {consent("apply")}
        </Ask>
      )}
      {asked === "discard" && (
        <Ask
          title={`Discard ${report.short_id}`}
          verb="Discard"
          doing="Freeing its spaces"
          action={actions.discard}
          danger
          onGo={() => actions.discard.mutate({ ...shown, force: agreed }, after)}
          onClose={onClose}
        >
          <p>This gives up the work, and frees its spaces. Its patch stays until it is pruned.</p>
          {objection && (
            <Consent given={agreed} onChange={setAgreed}>
              <b>Force it,</b> and lose what is in no patch.
            </Consent>
          )}
        </Ask>
      )}
      {asked === "send" && (
        <Ask
          title={`Send ${report.short_id} back`}
          verb="Send"
          doing="Sending"
          action={actions.send}
          ready={count > 0}
          onGo={send}
          onClose={onClose}
        >
          <p className="dim">
            {count > 0 ? "These go to the agent's session in one message." : "Click a line's number to comment on it, or write here."} The
            checks and reviews then run again.
          </p>
          {pad.written.filter((comment) => comment.path !== "").map((comment) => (
            <Comment key={comment.id} comment={comment} onLine={false} />
          ))}
          <Whole pad={pad} version={work.version} />
        </Ask>
      )}
    </div>
  );
}

/** The comments on the whole change, or room for one. */
function Whole({ pad, version }: { pad: Pad; version: string }) {
  const [begun] = useState(() => {
    const written = pad.written.filter((comment) => comment.path === "");
    return written.length > 0 ? written : [{ id: crypto.randomUUID(), version, path: "", line: 0, quote: null, text: "" }];
  });
  const later = pad.written.filter((comment) => comment.path === "" && !begun.some(({ id }) => id === comment.id));
  const write = (comment: ReviewComment, text: string) => pad.write({ ...comment, text });
  return [...begun, ...later].map((comment) => (
    <Field key={comment.id} label="On the whole change">
      <textarea data-focus rows={3} defaultValue={comment.text} onChange={(event) => write(comment, event.target.value)} />
    </Field>
  ));
}
