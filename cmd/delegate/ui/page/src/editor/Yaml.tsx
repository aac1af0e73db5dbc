import { memo, useEffect, useLayoutEffect, useMemo, useRef, type KeyboardEvent, type Ref } from "react";
import { CST, Lexer } from "yaml";

type Run = [kind: string, text: string];

/** Each line as runs of keys, comments, punctuation and the rest. */
function highlight(text: string, parsed: string): Run[][] {
  const runs: Run[] = [];
  let [at, before] = [0, ""];
  for (const token of new Lexer().lex(parsed)) {
    const type = before === CST.SCALAR ? "" : (CST.tokenType(token) ?? "");
    const last = runs.at(-1);
    if (type === "map-value-ind" && last?.[0] === "") {
      last[0] = "key";
    }
    if (![CST.SCALAR, CST.DOCUMENT, CST.FLOW_END].includes(token)) {
      const kind = type === "comment" ? type : /anchor|alias/.test(type) ? "anchor" : /-ind$|flow|comma|header/.test(type) ? "mark" : "";
      runs.push([kind, text.slice(at, at + token.length)]);
      at += token.length;
    }
    before = token;
  }
  const lines: Run[][] = [[]];
  for (const [kind, run] of runs) {
    run.split("\n").forEach((part, i) => (i === 0 ? lines.at(-1)?.push([kind, part]) : lines.push([[kind, part]])));
  }
  return lines;
}

/** Characters that would hide text or reorder it. */
const unseen = /([^\P{Cc}\t]|\p{Bidi_Control}|[\u200b\ufeff])/u;

/** Its runs come as JSON, so that a line that has not changed is not drawn again. */
const Line = memo(function Line({ json, mark }: { json: string; mark?: string }) {
  const runs = JSON.parse(json) as Run[];
  return (
    <div className="editor-line" data-mark={mark} data-unseen={runs.some(([, text]) => unseen.test(text))}>
      {runs.map(([kind, text], i) => (kind ? <span key={i} className={`editor-${kind}`} children={text} /> : text))}
    </div>
  );
});

const lineIn = (pane: Element | null, line: number) => pane?.querySelector<HTMLElement>(`.editor-line:nth-child(${line})`);

interface Props {
  text: string;
  /** The same text as the parser saw it. */
  parsed: string;
  /** The first and last line of the task that is selected, and the line at fault. */
  chosen?: [number, number];
  faulty?: number;
  ref: Ref<HTMLTextAreaElement>;
  onChange: (text: string) => void;
  /** The person has moved the caret. */
  onCaret: (offset: number) => void;
}

/** A plain textarea, whose own text is clear, over a coloured copy of it. */
export function Yaml({ text, parsed, chosen, faulty, ref, onChange, onCaret }: Props) {
  const lines = useMemo(() => highlight(text, parsed).map((runs) => JSON.stringify(runs)), [text, parsed]);
  const scroller = useRef<HTMLDivElement>(null);
  const typed = useRef(text);
  const [first = 0, last = 0] = chosen ?? [];

  useEffect(() => {
    const pane = scroller.current;
    const line = lineIn(pane, first);
    if (pane && line && !pane.contains(document.activeElement)) {
      pane.scrollTop = line.offsetTop - 24;
    }
  }, [first]);

  // After an undo the caret goes to the end of what changed, and not to the end of the text.
  useLayoutEffect(() => {
    const before = typed.current;
    const area = scroller.current?.querySelector("textarea");
    typed.current = text;
    if (before !== text && area === document.activeElement) {
      let kept = 0;
      while (kept < text.length && text.at(-1 - kept) === before.at(-1 - kept)) {
        kept++;
      }
      area?.setSelectionRange(text.length - kept, text.length - kept);
    }
  }, [text]);

  function change(area: HTMLTextAreaElement) {
    typed.current = area.value;
    onChange(area.value);
  }

  function keepIndentation(event: KeyboardEvent<HTMLTextAreaElement>) {
    const area = event.currentTarget;
    const line = text.slice(0, area.selectionStart).split("\n").at(-1) ?? "";
    if (event.key === "Enter" && !event.nativeEvent.isComposing && line.startsWith(" ")) {
      event.preventDefault();
      area.setRangeText("\n" + (/^ */.exec(line)?.[0] ?? ""), area.selectionStart, area.selectionEnd, "end");
      change(area);
      const below = area.value.slice(0, area.selectionStart).split("\n").length;
      requestAnimationFrame(() => lineIn(scroller.current, below)?.scrollIntoView({ block: "nearest" }));
    }
  }

  const markOf = (line: number) => (line === faulty ? "fault" : line >= first && line <= last ? "chosen" : undefined);
  return (
    <div ref={scroller} className="editor-scroll">
      <div className="editor-yaml mono">
        <div aria-hidden>
          {lines.map((json, i) => (
            <Line key={i} json={json} mark={markOf(i + 1)} />
          ))}
        </div>
        <textarea
          ref={ref}
          aria-label="YAML"
          aria-invalid={faulty !== undefined}
          spellCheck={false}
          autoCapitalize="off"
          value={text}
          onChange={(event) => change(event.target)}
          onKeyDown={keepIndentation}
          onClick={(event) => onCaret(event.currentTarget.selectionStart)}
          onKeyUp={(event) => /^(Arrow|Page)/.test(event.key) && onCaret(event.currentTarget.selectionStart)}
        />
      </div>
    </div>
  );
}
