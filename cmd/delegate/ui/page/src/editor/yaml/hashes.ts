import { CST, Lexer } from "yaml";

// A plan keeps the "#12" of "Fix #12" as text, where YAML sees a comment: see "Text" in contracts/plan.md.
// Such text is hidden from the parser behind characters of the same length that no text has.
const prose = /^(prompt|task|objective|deliverable|constraints?|data|gate|question|verify|setup|teardown|score|notify)$/;
const words = /^(vars|for_each|argv|acp|options|when)$/;
const [hash, colon] = ["\ufdd0", "\ufdd1"];

/** The start of a comment that is more of its key's text. */
function textIn(comment: string, key: string) {
  const ends = prose.test(key) ? /[ \t]+#(?=[\s#]|$)|[ \t]{2,}#(?!\d)|$/ : words.test(key) ? /[ \t]+#(?!\d)|$/ : /^/;
  return comment.slice(0, comment.search(ends));
}

/** Whether the text after a key's colon is like "#12 crashes", with no value on the lines below. */
function beginsWithHash(text: string, at: number, key: string) {
  const below = /^: +#\d.*\n*( *)/.exec(text.slice(at))?.[1];
  const column = at - key.length - text.lastIndexOf("\n", at) - 1;
  return below !== undefined && below.length <= column && /^(prompt|objective|deliverable|data|gate|question)$/.test(key);
}

export function hideHashes(text: string): string {
  let done = "";
  let [at, depth, plainEnd] = [0, 0, -1];
  let [last, key, top, before] = ["", "", "", ""];
  for (const token of new Lexer().lex(text)) {
    const type = before === CST.SCALAR ? "plain" : CST.tokenType(token);
    if (type === "plain") {
      [last, plainEnd] = [token, at + token.length];
    } else if (type === "map-value-ind") {
      key = last;
      plainEnd = beginsWithHash(text, at, key) ? at + 1 : plainEnd;
      top = (text[at - last.length - 1] ?? "\n") === "\n" ? last : top;
    } else if (type === "comment" && plainEnd >= 0 && /^[ \t]+$/.test(text.slice(plainEnd, at)) && !last.includes("\n")) {
      const kept = textIn(text.slice(plainEnd, at + token.length), depth > 0 || top === "vars" ? "vars" : key);
      const hidden = (depth > 0 ? kept : kept.replaceAll(":", colon)).replaceAll("#", hash);
      done += text.slice(done.length, plainEnd) + hidden;
      // The comment may have swallowed a closing bracket, so the rest is read again.
      if (depth > 0 && kept !== "") {
        return hideHashes(done + text.slice(done.length));
      }
    } else if (type?.startsWith("flow-") && /[[\]{}]/.test(token)) {
      depth += "[{".includes(token) ? 1 : -1;
    }
    at += [CST.SCALAR, CST.DOCUMENT, CST.FLOW_END].includes(token) ? 0 : token.length;
    before = token;
  }
  return done + text.slice(done.length);
}

export function showHashes(text: string): string {
  return text.replaceAll(hash, "#").replaceAll(colon, ":");
}
