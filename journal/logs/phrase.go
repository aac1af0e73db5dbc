package logs

import (
	"bytes"
	"strings"
)

// Phrase is Log for a parser's words, which may have been shortened to end in an
// ellipsis. No rule matches a secret that was cut, so its start is masked here.
func (r *Redactor) Phrase(s string) string {
	s = r.Log(s)
	kept, cut := strings.CutSuffix(s, "…")
	if !cut {
		return s
	}
	b := []byte(s)
	for i, bucket := r.next(b, 0); bucket != 0 && i < len(kept); i, bucket = r.next(b, i+1) {
		for _, x := range r.buckets[bucket] {
			if from := x.unfinished(b[:len(kept)], i); from < len(kept) {
				return kept[:from] + Mask + "…"
			}
		}
	}
	return s
}

// unfinished returns where a secret starts that the rule could match at i if b
// went on, and else len(b).
func (x rule) unfinished(b []byte, i int) int {
	body := i + len(x.text)
	switch {
	case x.kind == exactRule && strings.HasPrefix(x.text, string(b[i:])):
		return i
	case body >= len(b) || !strings.EqualFold(string(b[i:body]), x.text):
	case x.kind == urlRule:
		if user, _, found := bytes.Cut(b[body:], []byte(":")); found && !bytes.ContainsAny(b[body:], "/@ ") {
			return body + len(user) + 1
		}
	case runEnd(b, body, wordDash|dot|base64Sign) < len(b) || !startsWord(b, i):
	case x.kind == bearerRule:
		return body
	case x.kind != pairRule && hasPrefix(b[i:], x.text):
		return i
	}
	return len(b)
}
