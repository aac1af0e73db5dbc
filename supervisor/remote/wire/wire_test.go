package wire

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal"
)

func TestFramesSurviveNoise(t *testing.T) {
	var stream bytes.Buffer
	out := NewConn(nil, &stream)
	// Neither a long line with the prefix inside it, nor a file that holds a frame, is a frame.
	stream.WriteString(strings.Repeat("x", 64<<10) + framePrefix + "{}\nprompt> ")
	content, long := "\n"+framePrefix+"{}\n\x00\xff", strings.Repeat("é", 100_000)
	if err := Send(out, Reply{Error: long}, FileOf("a", []byte(content))); err != nil {
		t.Fatal(err)
	}
	stream.WriteString("[1]+ Done")
	if err := Send(out, Reply{Heartbeat: true}); err != nil {
		t.Fatal(err)
	}
	in := NewConn(&stream, nil)
	var copied strings.Builder
	if first, err := Receive[Reply](in); err != nil || first.Body.Error != long || in.CopyFile(&copied, first.Files[0]) != nil || copied.String() != content {
		t.Fatalf("the first frame: %v, with %q", err, copied.String())
	}
	if second, err := Receive[Reply](in); err != nil || !second.Body.Heartbeat {
		t.Fatalf("the second frame: %v", err)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestEndlessOutputIsRefused(t *testing.T) {
	for _, b := range []endless{'x', '\n'} {
		if _, err := Receive[Reply](NewConn(b, nil)); !errors.Is(err, ErrGarbled) {
			t.Errorf("%q without end: %v", byte(b), err)
		}
	}
}

func TestAHostsFailureIsNeverASuccess(t *testing.T) {
	for given, want := range map[int]int{-1: 9, 0: 9, 1: 9, 2: 2, 4: 9, 6: 6, 256: 9} {
		if err := (Reply{Code: given, Error: "a\x1b[2J\nb"}).Failure("h"); contracts.ExitCode(err) != want || strings.ContainsAny(err.Error(), "\x1b\n") {
			t.Errorf("code %d gave %#v", given, err)
		}
	}
}

// FuzzFetchedFiles checks that no reply writes anything but a run's own files.
func FuzzFetchedFiles(f *testing.F) {
	for _, name := range []string{"stdout.log", "verify-1.log", "../x", "verify-/../../x.log", "meta.json", "large/" + strings.Repeat("a", 64), "/large/" + strings.Repeat("a", 64)} {
		f.Add(framePrefix + `{"files":[{"name":"` + name + `","size":1}]}` + "\nx")
	}
	f.Fuzz(func(t *testing.T, stream string) {
		outer := t.TempDir()
		dir := filepath.Join(outer, "in")
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		in := NewConn(strings.NewReader(stream), io.Discard)
		if got, err := Receive[Reply](in); err == nil {
			_ = in.SaveFiles(dir, got.Files, IsFetched) // A refusal is as good.
		}
		if entries, _ := os.ReadDir(outer); len(entries) != 1 || journal.Exists(filepath.Join(dir, journal.MetaFile)) {
			t.Fatalf("it wrote %v", entries)
		}
	})
}
