package adapters

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"delegate/adapters/stream"
	"delegate/contracts"
)

// FuzzParsers feeds any stream to every parser.
func FuzzParsers(f *testing.F) {
	for _, h := range Agents() {
		for _, name := range []string{"write", "unauthorized"} {
			for pair := range slices.Chunk(loadRecording(f, h, name).lines, 2) {
				f.Add(bytes.Join(pair, []byte("\n")), "\x1b[1mError: 401\n")
			}
		}
	}
	f.Fuzz(func(t *testing.T, stdout []byte, stderr string) {
		lines := bytes.Split(stdout, []byte("\n"))
		anyValid := slices.ContainsFunc(lines, func(line []byte) bool {
			event, _ := stream.Record(line)
			return json.Valid([]byte(event.Raw))
		})
		for _, h := range append(All(), Named(ACP)) {
			p := parse(h, lines)
			for _, line := range lines {
				h.Transcribe(line)
			}
			end := stream.End{ExitCode: new(0), Stderr: stderr}
			got := p.Finish(end)
			if got.Outcome == contracts.Successful && !anyValid {
				t.Errorf("%s: success with no valid line", h.Name)
			}
			k := got.Usage.Tokens
			if min(k.InputFresh, k.CacheRead, k.CacheWrite, k.OutputTotal) < 0 || k.Total != k.InputFresh+k.CacheRead+k.CacheWrite+k.OutputTotal || k.Fidelity == "" {
				t.Errorf("%s: %+v", h.Name, k)
			}
			if _, err := json.Marshal(got); err != nil {
				t.Errorf("%s: %v", h.Name, err)
			}
			again := restored(t, h, p)
			if after := again.Finish(end); after.Outcome != got.Outcome || after.Message != got.Message || after.Usage.Tokens != k {
				t.Errorf("%s: %+v became %+v", h.Name, got, after)
			}
			progress := p.Progress()
			if words := got.Message + progress.Activity + progress.Retry + got.Session; strings.ContainsFunc(words, unicode.IsControl) || !utf8.ValidString(words) {
				t.Errorf("%s: %q is not safe to print", h.Name, words)
			}
		}
	})
}
