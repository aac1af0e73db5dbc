package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal/disk"
)

type note struct {
	N    int    `json:"n"`
	Text string `json:"text,omitempty"`
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func numbers(t *testing.T, path string) (ns []int) {
	t.Helper()
	notes, err := Replay[note](path)
	must(t, err)
	for _, n := range notes {
		ns = append(ns, n.N)
	}
	return ns
}

func TestReplaySkipsWhatIsNotAWholeEntry(t *testing.T) {
	for text, want := range map[string][]int{
		"":                                      nil,
		"{\"n\":1}\n{\"n\":2}":                  {1, 2},
		"{\"n\":1}\r\n\r\n{\"n\":2}\r\n":        {1, 2},
		"{\"n\":1}\n{\"n\":2,\"te":              {1},
		"{\"n\":1}\n\x00\x00\x00{\"n\":2}\n":    {1, 2},
		"null\n7\n{\"n\":\"one\"}\n{\"n\":2}\n": {2},
	} {
		path := filepath.Join(t.TempDir(), JournalFile)
		must(t, os.WriteFile(path, []byte(text), FileMode))
		if got := numbers(t, path); !slices.Equal(got, want) {
			t.Errorf("%q reads as %v, want %v", text, got, want)
		}
	}
	if got := numbers(t, filepath.Join(t.TempDir(), "missing")); got != nil {
		t.Errorf("a missing journal reads as %v", got)
	}
}

func TestAnEntrySurvivesACutAnywhereBeforeIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), JournalFile)
	whole := "{\"n\":1}\n{\"n\":2,\"text\":\"é\\n\"}\n"
	for cut := range len(whole) + 1 {
		must(t, os.WriteFile(path, []byte(whole[:cut]), FileMode))
		must(t, Append(path, note{N: 3}))
		if got, want := numbers(t, path), append([]int{1, 2}[:strings.Count(whole[:cut], "}")], 3); !slices.Equal(got, want) {
			t.Errorf("after %q it reads as %v, want %v", whole[:cut], got, want)
		}
	}
}

func TestWritersDoNotMix(t *testing.T) {
	path := filepath.Join(t.TempDir(), JournalFile)
	var want []int
	var all sync.WaitGroup
	for n := range 64 {
		want = append(want, n)
		all.Go(func() {
			if err := Append(path, note{n, strings.Repeat("x", 100_000)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := slices.Sorted(slices.Values(numbers(t, path))); !slices.Equal(got, want) {
		t.Errorf("read %v", got)
	}
}

// Whatever a journal holds, it can be read, and an entry that is added is the
// only thing that changes.
func FuzzReplay(f *testing.F) {
	f.Add([]byte(`{"t":"2026-01-31T12:00:00.000Z","state":"child_started","pid":7,"birth":"b/1"}`+"\n"), "session")
	f.Add([]byte("{\"state\":\"git_baseline\",\"root\":\"/r\"}\n\x00\x00{\"state\":\"child_exited\",\"exit\":{\"code\":nu"), "a\nb")
	path := filepath.Join(f.TempDir(), JournalFile)
	f.Fuzz(func(t *testing.T, text []byte, detail string) {
		before, err := decode[contracts.Entry](bytes.NewReader(text))
		must(t, err)
		defer os.Remove(path) // Truncating it would make ext4 flush it.
		must(t, os.WriteFile(path, text, FileMode))
		must(t, Append(path, contracts.Entry{Step: contracts.Terminal, Detail: detail}))
		after, err := Replay[contracts.Entry](path)
		must(t, err)
		if len(after) != len(before)+1 {
			t.Fatalf("%d entries became %d", len(before), len(after))
		}
		if last := after[len(before)]; last.Step != contracts.Terminal || last.Detail != string([]rune(detail)) {
			t.Fatalf("the entry reads as %+v", last)
		}
	})
}

func TestPublishWritesOnce(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, ResultFile)
	must(t, Publish(path, []byte("first")))
	err := Publish(path, []byte("second"))
	text, _ := os.ReadFile(path)
	files, _ := os.ReadDir(dir)
	if !errors.Is(err, fs.ErrExist) || string(text) != "first" || len(files) != 1 {
		t.Errorf("error %v, text %q, %d files", err, text, len(files))
	}
}

func TestEncodeEscapesWhatATerminalWouldObey(t *testing.T) {
	got, err := Encode("<é\x1b\x7f\u009b\u202e>")
	if want := `"<é\u001b\u007f\u009b\u202e>"` + "\n"; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestALockThatCannotBeLookedAtIsNoDeath(t *testing.T) {
	path := filepath.Join(t.TempDir(), AliveLock)
	if err := os.Symlink(AliveLock, path); err != nil || !Exists(path) {
		t.Skip("it takes a symbolic link to make such a lock")
	}
	if _, err := Probe(path); err == nil || !Held(path) {
		t.Errorf("a lock that cannot be opened reads as free (%v)", err)
	}
	released := Released(path)
	select {
	case <-released:
		t.Error("it reads as released")
	case <-time.After(20 * time.Millisecond):
	}
	must(t, os.Remove(path))
	<-released
}

func TestLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), AliveLock)
	<-Released(path)
	if Held(path) || Exists(path) {
		t.Fatal("looking at a missing lock held or made it")
	}
	lock, err := Acquire(t.Context(), path)
	must(t, err)
	released := Released(path)
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Acquire(brief, path); !errors.Is(err, context.DeadlineExceeded) || !Held(path) {
		t.Fatalf("a held lock was taken again (%v)", err)
	}
	select {
	case <-released:
		t.Fatal("a held lock reads as released")
	default:
	}
	lock.Release()
	<-released
	// The attempt that gave up must not keep it.
	lock, err = Acquire(t.Context(), path)
	must(t, err)
	lock.Release()
}

func TestFindRefusesWhatIsNotAnID(t *testing.T) {
	store := Store(t.TempDir())
	id := NewID("codex", time.Now())
	must(t, os.Mkdir(string(store.Folder(id)), DirMode))
	if _, err := store.Find(id); err != nil {
		t.Error(err)
	}
	for _, bad := range []string{"", ".", "../" + id, id + "/", id + "\n", "a/b" + id, strings.ToUpper(id), "codex-2026013112/../-a1b2c3", NewID("pi", time.Now())} {
		if _, err := store.Find(bad); contracts.ExitCode(err) != contracts.ExitUsage {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func TestADraftIsInvisibleUntilRevealedAndLockedUntilClosed(t *testing.T) {
	store, id := Store(t.TempDir()), NewID("codex", time.Now())
	draft, err := store.NewDraft(id)
	must(t, err)
	if ids, _ := store.Runs(); len(ids) > 0 {
		t.Errorf("a draft is listed: %v", ids)
	}
	if starting, _ := store.Folder(id).Starting(); !starting {
		t.Error("it would read as lost as it appears")
	}
	log, err := draft.OpenCrashLog()
	must(t, err)
	defer log.Close()
	must(t, draft.Reveal())
	_, err = log.WriteString("panic")
	if text, _ := disk.ReadFile(draft.Path(CrashLog)); err != nil || string(text) != "panic" {
		t.Errorf("the crash log has %q (%v)", text, err)
	}
	lock := store.Folder(id).Path(StartLock)
	if ids, _ := store.Runs(); !slices.Equal(ids, []string{id}) || !Held(lock) {
		t.Errorf("listed %v, held %v", ids, Held(lock))
	}
	if draft.Close(); Held(lock) || !Exists(lock) {
		t.Error("closing kept the lock, or took the run")
	}
	if left, _ := os.ReadDir(store.Drafts()); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestTidySparesOnlyWhatALiveDraftNeeds(t *testing.T) {
	store := Store(t.TempDir())
	var drafts [2]*Draft
	for i := range drafts {
		draft, err := store.NewDraft(NewID("codex", time.Now()))
		must(t, err)
		defer draft.Close()
		log, err := draft.OpenCrashLog()
		must(t, err)
		must(t, log.Close())
		drafts[i] = draft
	}
	drafts[0].start.Release()
	all, _ := filepath.Glob(filepath.Join(store.Drafts(), "*"))
	for _, path := range all {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	store.Tidy()
	left, _ := filepath.Glob(filepath.Join(store.Drafts(), "*"))
	if live := string(drafts[1].Folder); !slices.Equal(left, []string{live, live + draftLock, live + draftLog}) {
		t.Errorf("%q is left", left)
	}
}

func TestAWatcherThatNobodyHearsCanBePaused(t *testing.T) {
	dir := t.TempDir()
	w := NewWatcher(t.Context(), dir)
	w.Resume()
	for i := range 100 {
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, FileMode))
	}
	w.Pause()
	// A pause may drop the changes that were not yet read, so only a later one is sure to come.
	w.Resume()
	must(t, os.WriteFile(filepath.Join(dir, "later"), nil, FileMode))
	<-w.Changed
}

func TestFollowSeesAWriterThatStaysOpenInsideARun(t *testing.T) {
	outbox := Store(t.TempDir()).Folder(NewID("codex", time.Now())).Path(OutboxDir)
	must(t, disk.MakePrivate(outbox))
	f, err := os.Create(filepath.Join(outbox, "file"))
	must(t, err)
	defer f.Close()
	changed := Follow(t.Context(), f.Name())
	_, err = f.WriteString("more")
	must(t, err)
	<-changed
}

func TestWatchSeesAWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), StdoutSpool)
	must(t, os.WriteFile(path, nil, FileMode))
	// A missing file cannot be watched, as when watches have run out.
	for _, paths := range [][]string{{path}, {path + ".missing", path}} {
		changed := Watch(t.Context(), paths...)
		must(t, Append(path, note{}))
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatalf("no change was seen in %q", paths)
		}
	}
}

func TestADraftBeginsEmptyAfterAKilledOne(t *testing.T) {
	store, id := Store(t.TempDir()), NewID("codex", time.Now())
	left := filepath.Join(store.Drafts(), id, ScratchDir)
	if err := os.MkdirAll(left, DirMode); err != nil {
		t.Fatal(err)
	}
	draft, err := store.NewDraft(id)
	if err != nil {
		t.Fatal(err)
	}
	defer draft.Close()
	if Exists(left) {
		t.Error("it still has the killed one's files")
	}
}
