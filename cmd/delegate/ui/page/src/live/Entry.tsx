import { Check, ChevronRight, CornerDownRight, Ellipsis, X } from "lucide-react";
import { memo, useState } from "react";
import type { LiveEntry } from "../api/types.gen";
import { plural } from "../parts/format";
import { Sentence } from "../parts/Notice";

export const Entry = memo(function Entry({ entry }: { entry: LiveEntry }) {
  const { kind, text } = entry;
  switch (kind) {
    case "tool":
    case "edit":
    case "tool_result":
    case "thinking":
      return <Folded entry={entry} />;
    case "text":
      return <pre className="live-plain prose">{text}</pre>;
    case "gap":
      return <p className="live-gap">{text}</p>;
    case "error":
    case "retry":
      return (
        <p className="live-trouble notice" data-tone={kind === "error" ? "bad" : "warn"}>
          {text}
        </p>
      );
    default:
      return <Message text={text} />;
  }
});

/** An agent's words, with fenced code and its result and output blocks set apart. Nothing else of Markdown is obeyed. */
function Message({ text }: { text: string }) {
  const parts = text.split(/\n{0,2}^(```.*\n[^]*?\n```|<<<DELEGATION_[A-Z]+>>>\n[^]*?\n<<<END_DELEGATION_[A-Z]+>>>)$\n*/m);
  return (
    <div className="live-message prose">
      {parts.map((part, i) =>
        i % 2 ? <pre key={i}>{part.slice(part.indexOf("\n") + 1, part.lastIndexOf("\n"))}</pre> : <Sentence key={i} text={part} />,
      )}
    </div>
  );
}

const lastLine = (text: string) => text.slice(text.lastIndexOf("\n") + 1).slice(0, 200);

/** One line, which opens into the whole call and its result. */
function Folded({ entry: { kind, tool, text, ok, output = "", omitted } }: { entry: LiveEntry }) {
  const [open, setOpen] = useState(false);
  const thinks = kind === "thinking";
  const answered = typeof ok === "boolean";
  const Mark = answered ? (ok ? Check : X) : Ellipsis;
  return (
    <details className="live-call" data-tone={ok === false ? "bad" : ok ? "good" : "idle"} onToggle={(e) => setOpen(e.newState === "open")}>
      <summary className="row">
        {kind === "tool_result" ? <CornerDownRight /> : <ChevronRight className="live-fold" />}
        <strong className="cut">{thinks ? "Thinking" : (tool ?? (kind === "edit" ? "Edit" : "Result"))}</strong>
        <span className={thinks ? "cut" : "cut mono live-subject"}>{text.slice(0, 300)}</span>
        {!thinks && <Mark className="toned" aria-label={answered ? (ok ? "ok" : "failed") : "no result here"} />}
        <span className={ok === false ? "cut grow mono toned" : "cut grow mono"}>{lastLine(output.trimEnd())}</span>
      </summary>
      {open && (
        <div className="live-result">
          {text && <div className={thinks ? "prose" : "prose mono dim"}>{text}</div>}
          {output && <pre className="prose">{output}</pre>}
          {omitted && <small className="dim">{plural(omitted, "byte")} left out of the middle</small>}
        </div>
      )}
    </details>
  );
}
