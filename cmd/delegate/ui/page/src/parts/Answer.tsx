import { useState } from "react";
import { useChange } from "../api/hooks";
import type { Gate, Message } from "../api/types.gen";
import { Ask } from "./Ask";
import { Button } from "./Button";
import { useDraft } from "./draft";
import { Problem } from "./Notice";

type Props = { question: Message; gate?: undefined } | { gate: Gate; question?: undefined };

/** An open question or gate, answered in place. Give it the id as its key. */
export function Answer({ question, gate }: Props) {
  const { id, who, asked, options } = gate
    ? { id: gate.gate_id, who: `${gate.task} waits at a gate`, asked: gate.question, options: gate.options }
    : { id: question.id, who: `${question.from} asks`, asked: question.body, options: question.options };
  const send = useChange(gate ? "resolve" : "reply");
  const [text, setText] = useDraft(`answer ${id}`);
  const [rejecting, setRejecting] = useState(false);
  const answer = (text: string, reject = false) => {
    if (!send.isPending) {
      send.mutateAsync({ id, text, reject }).then(() => setText(""), () => undefined);
    }
  };
  const reject = () => {
    setRejecting(false);
    answer(text, true);
  };
  const sending = (text: string) => send.isPending && !send.variables.reject && send.variables.text === text;
  return (
    <div className="answer stack" role="group" aria-label={who}>
      <div>
        <small className="dim">
          {who}
          {gate && ", which any answer opens"}
        </small>
        <p className="prose">{asked}</p>
      </div>
      <div className="row wrap">
        {options?.map((option) => (
          <Button key={option} busy={sending(option)} onClick={() => answer(option)}>
            {option}
          </Button>
        ))}
        {!options?.length && (
          <>
            <textarea
              className="grow"
              rows={1}
              aria-label="Answer"
              placeholder="Your answer"
              value={text}
              onChange={(event) => setText(event.target.value)}
              onKeyDown={(event) => {
                if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) {
                  event.preventDefault();
                  answer(text);
                }
              }}
            />
            <Button look="main" busy={sending(text)} disabled={!text.trim()} onClick={() => answer(text)}>
              Send
            </Button>
          </>
        )}
        {gate && (
          <Button look="danger" busy={send.isPending && send.variables.reject} onClick={() => setRejecting(true)}>
            Reject
          </Button>
        )}
      </div>
      <Problem error={send.error} />
      {gate && rejecting && (
        <Ask title="Reject this gate?" verb="Reject" danger onGo={reject} onClose={() => setRejecting(false)}>
          <p className="prose">{gate.task} will fail, and what needs it will not run.</p>
        </Ask>
      )}
    </div>
  );
}
