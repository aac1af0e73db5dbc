package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"delegate/journal/plaintext"
)

const noCap = 1 << 40

func marker(dropped int) string {
	return fmt.Sprintf(`{"delegate":"log_capped","records_dropped":%d}`+"\n", dropped)
}

type outcome struct {
	log   string
	lines []string
	stats Stats
}

// pass writes in through a Writer in chunks. After each, if crash says so, it
// goes on from a stored checkpoint with a new Writer.
func pass(t *testing.T, in string, l Limits, z *sizes, chunk func() int, crash func() bool) outcome {
	t.Helper()
	var log bytes.Buffer
	var o outcome
	r := NewRedactor(testSecrets())
	resume := func(c Checkpoint) *Writer {
		w := Resume(&log, r, l, func(line []byte) { o.lines = append(o.lines, string(line)) }, c)
		if z != nil {
			w.sizes = *z
		}
		w.JoinPieces(testPieces)
		return w
	}
	w := resume(Checkpoint{})
	for fed, freed := 0, 0; fed < len(in); {
		n := min(chunk(), len(in)-fed)
		if got, err := w.Write([]byte(in[fed : fed+n])); got != n || err != nil {
			t.Fatalf("wrote %d of %d: %v", got, n, err)
		}
		fed += n
		if crash != nil && crash() {
			var c Checkpoint
			stored, _ := json.Marshal(w.Checkpoint())
			if err := json.Unmarshal(stored, &c); err != nil || int(c.Consumed) < freed || int(c.Written) != log.Len() {
				t.Fatalf("checkpoint %s after freeing %d, with a log of %d: %v", stored, freed, log.Len(), err)
			}
			w, fed, freed = resume(c), int(c.Consumed), int(c.Consumed)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	o.log, o.stats = log.String(), w.Stats()
	return o
}

func by(n int) func() int { return func() int { return n } }

func TestCapAndTail(t *testing.T) {
	for name, c := range map[string]struct {
		in     string
		limits Limits
		log    string
		stats  Stats
	}{
		"empty":               {"", Limits{9, 9}, "", Stats{}},
		"exact fit":           {"a\r\nb", Limits{4, 0}, "a\r\nb", Stats{}},
		"all in tail":         {"a\nb\nc\n", Limits{3, 4}, "a\nb\nc\n", Stats{Truncated: true}},
		"middle lost":         {"a\nb\nc\nd\ne", Limits{3, 4}, "a\n" + marker(2) + "d\ne", Stats{true, 2, 0}},
		"at least one":        {"a\nb\nlong last\n", Limits{2, 4}, "a\n" + marker(1) + "long last\n", Stats{true, 1, 0}},
		"no late entry":       {"too long\na\nb\n", Limits{4, 2}, marker(2) + "b\n", Stats{true, 2, 0}},
		"masks grow":          {"abc123\nabc123\n", Limits{7, 14}, marker(1) + Mask + "\n", Stats{true, 1, 0}},
		"key cut by the tail": {key, Limits{0, 110}, marker(2) + Mask + "\n" + Mask + "\n" + end, Stats{true, 2, 0}},
	} {
		for _, n := range []int{1, 1000} {
			got := pass(t, c.in, c.limits, nil, by(n), nil)
			if got.log != c.log || got.stats != c.stats || strings.Join(got.lines, "\n") != strings.TrimSuffix(strings.ReplaceAll(c.in, "\r", ""), "\n") {
				t.Errorf("%s by %d: got %+v", name, n, got)
			}
		}
	}
}

func randomStream(rng *rand.Rand) string {
	parts := []string{
		"\n", "\n", "\r\n", " word ", " " + github + " ", plain, "abc123", " TOKEN=s3cr3t ", "\n" + key + "\n", plaintext.JSONString(key), "\n" + begin + "\n",
		plaintext.JSONString(awkward), strings.Repeat("x ", 100), strings.Repeat(" "+aws+" y", 150),
	}
	var in strings.Builder
	for range rng.IntN(80) {
		in.WriteString(parts[rng.IntN(len(parts))])
	}
	return in.String()
}

func TestLogDependsOnTheStreamAlone(t *testing.T) {
	z := &sizes{line: 2000, piece: 700, overlap: 600}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		in := randomStream(rng)
		l := Limits{rng.Int64N(int64(len(in)) + 1), rng.Int64N(3000)}
		if seed%4 == 0 {
			l.Max = noCap
		}
		chunk := func() int { return 1 + rng.IntN(1<<rng.IntN(13)) }
		want := pass(t, in, l, z, by(len(in)), nil)
		if got := pass(t, in, l, z, chunk, nil); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d, split:\n got %+v\nwant %+v", seed, got, want)
		}
		if got := pass(t, in, l, z, chunk, func() bool { return rng.IntN(6) == 0 }); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d, resumed:\n got %+v\nwant %+v", seed, got, want)
		}
		for _, secret := range []string{github[:12], aws[:8], aws[12:], plain, "s3cr3t", keyRow[:20], keyRow[44:]} {
			if strings.Contains(want.log, secret) {
				t.Fatalf("seed %d: %s is in the log", seed, secret)
			}
		}
		records := slices.Collect(strings.Lines(want.log))
		if len(records) > 0 && int64(len(want.log)-len(marker(999))) > l.Max+max(l.Tail, int64(len(records[len(records)-1]))) {
			t.Fatalf("seed %d: %d bytes under %+v", seed, len(want.log), l)
		}
		if total := len(slices.Collect(strings.Lines(in))); len(want.lines)+int(want.stats.Oversized) != total {
			t.Fatalf("seed %d: %d lines parsed of %d, %+v", seed, len(want.lines), total, want.stats)
		}
		if l.Max == noCap && want.log != NewRedactor(testSecrets()).Log(in) {
			t.Fatalf("seed %d: the Writer and Log disagree", seed)
		}
	}
}

func TestLinesAtTheRealLimit(t *testing.T) {
	longest := strings.Repeat("x", MaxLine)
	head := longest[:1<<20-10]
	got := pass(t, longest+"\n"+head+github+" "+longest+"\nlast", Limits{MaxLine + 2<<20, 100}, nil, by(1<<20), nil)
	if len(got.lines) != 2 || got.lines[0] != longest || got.lines[1] != "last" || got.stats != (Stats{true, 1, 1}) {
		t.Errorf("%d lines, %+v", len(got.lines), got.stats)
	}
	if want := (longest + "\n" + head + Mask + " " + longest)[:MaxLine+2<<20-1] + "\n" + marker(1) + "last"; got.log != want {
		t.Errorf("a log of %d bytes, want %d", len(got.log), len(want))
	}
}

func TestMemoryIsFlat(t *testing.T) {
	for name, c := range map[string]struct {
		chunk []byte
		most  uint64
	}{
		"events":   {events(256 << 10), 8 << 20},
		"one line": {bytes.Repeat([]byte("x"), 256<<10), MaxLine + 10<<20},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w := NewWriter(io.Discard, NewRedactor(nil), Limits{1 << 20, 512 << 10}, nil)
		for range 400 {
			_, _ = w.Write(c.chunk)
		}
		behind := int64(400*len(c.chunk)) - w.Checkpoint().Consumed
		err := w.Close()
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > c.most || behind > 2<<20 {
			t.Errorf("%s: allocated %d, checkpoint %d behind, %v", name, used, behind, err)
		}
	}
}

// fullDisk fails from its second write on.
type fullDisk struct{ writes []string }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.writes = append(d.writes, string(p)); len(d.writes) > 1 {
		return 0, io.ErrShortBuffer
	}
	return len(p), nil
}

func TestAFailingLogDoesNotStopTheParser(t *testing.T) {
	var disk fullDisk
	lines := 0
	w := NewWriter(&disk, NewRedactor(nil), Limits{noCap, 100}, func([]byte) { lines++ })
	for _, p := range []string{"a\nb\nc", "\n", "d\ne"} {
		if _, err := w.Write([]byte(p)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); !errors.Is(err, io.ErrShortBuffer) || lines != 5 || !slices.Equal(disk.writes, []string{"a\nb\n", "c\n"}) || w.Checkpoint().Written != 4 {
		t.Errorf("%v, %d lines, writes %q, %+v", err, lines, disk.writes, w.Checkpoint())
	}
}

// events imitates an agent's stream: messages with usage, and tool results that hold code.
func events(size int) []byte {
	const code = "func (s *Server) handle(w http.ResponseWriter, r *http.Request) {\n\t// Look the session up by its key.\n" +
		"\tuser, err := s.sessions.Get(r.Context(), r.URL.Query().Get(\"id\"))\n\tif err != nil {\n\t\thttp.Error(w, err.Error(), 500)\n\t}\n}\n"
	rng := rand.New(rand.NewPCG(1, 2))
	var b []byte
	for len(b) < size {
		b = fmt.Appendf(b, `{"type":"assistant","message":{"id":"msg_%x","role":"assistant","content":[{"type":"text","text":`+
			`"The tests pass, so I will read the handler next and see how the task is authorised."}],"stop_reason":null,"usage":{"input_tokens":%d,`+
			`"cache_creation_input_tokens":0,"cache_read_input_tokens":18231,"output_tokens":%d}},"session_id":"%x"}`+"\n",
			rng.Uint64(), rng.IntN(9999), rng.IntN(999), rng.Uint64())
		b = fmt.Appendf(b, `{"type":"user","message":{"content":[{"tool_use_id":"toolu_%x","type":"tool_result","content":%s}]}}`+"\n",
			rng.Uint64(), plaintext.JSONString(strings.Repeat(code, rng.IntN(8))))
	}
	return b
}

func BenchmarkWriter(b *testing.B) {
	fill := func(unit string) []byte { return bytes.Repeat([]byte(unit), 256<<10/len(unit)) }
	for _, c := range []struct {
		name  string
		chunk []byte
		limit int64
	}{
		{"events", events(256 << 10), noCap},
		{"events past the cap", events(256 << 10), 0},
		{"a secret in every line", fill(`{"type":"text","text":"the build printed\n` + github + ` and went on to the next step"}` + "\n"), noCap},
		{"short lines", fill("y\n"), noCap},
		{"short lines past the cap", fill("y\n"), 0},
		{"one endless line", bytes.ReplaceAll(events(256<<10), []byte("\n"), nil), noCap},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := NewWriter(io.Discard, NewRedactor(testSecrets()), Limits{c.limit, 512 << 10}, func([]byte) {})
			b.SetBytes(int64(len(c.chunk)))
			for b.Loop() {
				_, _ = w.Write(c.chunk)
			}
		})
	}
}

// Each line is one prefix over and over: the time must follow its size.
func BenchmarkNearMisses(b *testing.B) {
	r := NewRedactor(nil)
	for _, unit := range []string{"sk-", "sk-1", "ghp_", "eyJ-", "key", "token=", "token:", "token:a(", `token="`, "://", "bearer ", "AKIA", begin} {
		line := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				r.Log(line)
			}
		})
	}
}

func BenchmarkNewRedactor(b *testing.B) {
	for b.Loop() {
		NewRedactor([]string{github, anthropic, plain})
	}
}

func BenchmarkFind(b *testing.B) {
	raw, f := events(4<<20), Fingerprint(testSecrets())
	b.SetBytes(int64(len(raw)))
	for b.Loop() {
		if _, err := f.Find(bytes.NewReader(raw)); err != nil {
			b.Fatal(err)
		}
	}
}
