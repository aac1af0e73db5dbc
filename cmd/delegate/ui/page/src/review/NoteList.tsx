import { MessageSquare, Pencil, Trash2 } from "lucide-react";
import { createContext, use, useEffect, useRef, useState, type KeyboardEvent } from "react";
import type { Finding, ReviewComment } from "../api/types.gen";
import { Button } from "../parts/Button";
import { visible } from "../parts/format";
import { Sentence } from "../parts/Notice";
import { State, type Tone } from "../parts/State";
import type { Note } from "./notes";
import type { Pad } from "./pad";

/** It is null where no comment can be written. */
export const Writing = createContext<{ pad: Pad; version: string } | null>(null);

export function severityTone({ severity }: Finding): Tone {
  return severity === "low" ? "idle" : severity === "medium" ? "warn" : "bad";
}

export function placeName(path: string | null, line: number | null) {
  return visible(line ? `${path ?? ""}:${line}` : (path ?? ""));
}

/** Findings and comments. Those that are not on their lines say where they belong. */
export function Notes({ notes, onLine = false }: { notes: Note[] | undefined; onLine?: boolean }) {
  return (
    notes && (
      <div className="review-notes">
        {notes.map(({ finding }, i) => finding && <FindingNote key={i} finding={finding} onLine={onLine} />)}
        {notes.map(({ comment }) => comment && <Comment key={comment.id} comment={comment} onLine={onLine} />)}
      </div>
    )
  );
}

function FindingNote({ finding, onLine }: { finding: Finding; onLine: boolean }) {
  return (
    <article className="review-note" data-tone={severityTone(finding)} aria-label="Finding">
      <div className="row wrap">
        <State state={finding.severity} tone={severityTone(finding)} />
        <span className="dim cut">{finding.task}</span>
        {!onLine && finding.line !== null && <span className="dim">on line {finding.line}, which is not in this diff</span>}
      </div>
      <FindingText finding={finding} />
    </article>
  );
}

export function FindingText({ finding }: { finding: Finding }) {
  return (
    <>
      <p className="prose">
        <Sentence text={visible(finding.problem)} />
      </p>
      {finding.fix && (
        <p className="prose dim">
          Fix: <Sentence text={visible(finding.fix)} />
        </p>
      )}
    </>
  );
}

export function Comment({ comment, onLine }: { comment: ReviewComment; onLine: boolean }) {
  const writing = use(Writing);
  const [asked, setAsked] = useState(false);
  if (!writing) {
    return null;
  }
  const { pad, version } = writing;
  const editing = pad.open?.id === comment.id;
  const place = comment.path ? placeName(comment.path, comment.line) : "the whole change";
  return (
    <article className="review-note" data-tone="busy" aria-label="Comment">
      <div className="row">
        <MessageSquare className="toned" />
        <span className="dim cut grow">{onLine ? "Your comment, not yet sent" : `On ${place}`}</span>
        {!onLine && comment.line > 0 && ![version, ""].includes(comment.version) && <State state="earlier version" tone="warn" />}
        {!editing && !asked && <Button look="quiet" Icon={Pencil} aria-label="Edit the comment" onClick={() => pad.setOpen(comment)} />}
        {!editing && (
          <Button
            look={asked ? "danger" : "quiet"}
            Icon={Trash2}
            aria-label={asked ? undefined : "Delete the comment"}
            onBlur={() => setAsked(false)}
            onClick={() => (asked ? pad.write({ ...comment, text: "" }) : setAsked(true))}
          >
            {asked && "Delete it"}
          </Button>
        )}
      </div>
      {!onLine && comment.quote?.length ? <pre className="review-quote">{visible(comment.quote.join("\n"))}</pre> : null}
      {editing ? <Editor comment={comment} pad={pad} /> : <p className="prose">{comment.text}</p>}
    </article>
  );
}

function Editor({ comment, pad }: { comment: ReviewComment; pad: Pad }) {
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    // It is drawn anew whenever it is scrolled back to, and must not then take over the scrolling.
    box.current?.focus({ preventScroll: true });
    box.current?.setSelectionRange(box.current.value.length, box.current.value.length);
  }, []);
  const close = () => {
    box.current?.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
    pad.setOpen(null);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (!event.nativeEvent.isComposing && (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey)))) {
      event.preventDefault();
      close();
    }
  };
  const status = pad.saveError ? "Not saved" : pad.saved ? "Saved, and sent only when you say so" : "Saving";
  return (
    <>
      <textarea
        ref={box}
        aria-label="Comment"
        placeholder="What should the agent change?"
        value={comment.text}
        onChange={(event) => pad.write({ ...comment, text: event.target.value })}
        onKeyDown={onKeyDown}
      />
      <div className="row">
        <small className="dim grow">{comment.text && status}</small>
        <Button hint="Esc" onClick={close}>
          Done
        </Button>
      </div>
    </>
  );
}
