package runlog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"delegate/contracts/printed"
	"delegate/journal"
)

func must[T int | int64 | bool | Page](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// randomLog has messages in pieces, calls, silent records, and records that are longer than a page.
func randomLog(r *rand.Rand) (log string) {
	for i := range 40 {
		text := strings.Repeat("x ", r.IntN([]int{10, 3000, 20000, pageBytes}[r.IntN(4)]))
		log += []string{
			fmt.Sprintf(`{"type":"message","role":"assistant","delta":true,"content":"%d %s"}`, i, text),
			fmt.Sprintf(`{"type":"message","role":"assistant","delta":true,"content":"%d"}`, i),
			fmt.Sprintf(`{"type":"tool_use","tool_name":"sh","tool_id":"%d","parameters":{"command":"%s"}}`, i, text),
			fmt.Sprintf(`{"type":"silent","text":"%s"}`, text),
			strings.Repeat("y", pageBytes-1-len(log)%pageBytes),
		}[r.IntN(5)] + "\n"
	}
	return log[:len(log)-r.IntN(2)]
}

// A page that was whole while the log grew is never read again, as in the browser.
func TestPagesGiveTheTranscriptAsItGrows(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		folder := journal.Store(t.TempDir()).Folder(journal.NewID("gemini", time.Now()))
		must(0, os.MkdirAll(string(folder), 0o700))
		log, pages := randomLog(r), map[int64]Page{}
		look := func(file, text string) {
			must(0, os.WriteFile(folder.Path(file), []byte(text), 0o600))
			for n := range must(Paged{folder: folder}.Pages(false)) {
				if !pages[n].Whole {
					pages[n] = must(Paged{folder: folder}.Page(false, uint32(n)))
				}
			}
		}
		for size := 0; size < len(log); size += r.IntN(3 * pageBytes) {
			look(journal.StdoutLog, log[:size])
		}
		look(journal.StdoutLog, log)
		look(journal.ResultFile, "{}")
		var got, want []printed.LogLine
		for n := range int64(len(pages)) {
			got = append(got, pages[n].Lines...)
		}
		l := New(folder, "", time.Time{}, Options{})
		must(0, l.Begin())
		for more := true; more; {
			more = must(l.Step(func(line printed.LogLine) { want = append(want, line) }))
		}
		if len(want) < 10 || !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: the pages give %d lines, which differ from the %d of the whole log", seed, len(got), len(want))
		}
	}
}
