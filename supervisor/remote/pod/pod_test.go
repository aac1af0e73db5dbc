package pod

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/remote/pod/layout"
	"delegate/supervisor/remote/serve"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPodWithNoRunEnds(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	h, id := state(t.TempDir()).home("one"), journal.NewID("exec", time.Now())
	wantCode := func(told context.Context, want int) {
		t.Helper()
		if code, err := h.attend(told, id, time.Hour); code != want || err != nil {
			t.Errorf("got %d and %v, want %d", code, err, want)
		}
	}
	defer func(old time.Duration) { orderPatience = old }(orderPatience)
	orderPatience = time.Millisecond
	wantCode(t.Context(), layout.ExitNoOrder)

	orderPatience = time.Hour
	told, tell := context.WithCancel(t.Context())
	tell()
	wantCode(told, layout.ExitTerminated)
	must(t, os.WriteFile(serve.WithdrawnFile(h.store().Folder(id)), nil, 0o600))
	wantCode(t.Context(), 0)
}

func TestAReaderStaysForAPeriodAfterItLastServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := state(t.TempDir()), time.Now()
		go func() {
			time.Sleep(readerPatience / 2)
			if leave, err := s.readerLock().enter(); err == nil {
				leave()
			}
		}()
		must(t, s.read(t.Context()))
		if stayed := time.Since(began); stayed != 2*readerPatience || journal.Exists(string(s.readerLock())) {
			t.Errorf("it stayed for %v, or left its lock", stayed)
		}
	})
}

func TestADoorIsNotIdleWhileSomebodyIsServed(t *testing.T) {
	d := home(t.TempDir()).servingLock()
	leave, err := d.enter()
	must(t, err)
	defer leave()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if d.awaitIdle(ctx, time.Nanosecond); ctx.Err() == nil {
		t.Error("it was taken for idle")
	}
}

func TestASweepTakesOnlyOldHomesWithNoRunAndNoPod(t *testing.T) {
	s, id, old := state(t.TempDir()), journal.NewID("exec", time.Now()), time.Now().Add(-2*strayAge)
	for _, name := range []string{"stray", "young", "attended", "used", "newer"} {
		must(t, os.MkdirAll(s.home(name).path(podsDir), 0o700))
	}
	must(t, os.WriteFile(s.home("newer").path(formatFile), []byte("delegate-task.pod-home.v99"), 0o600))
	if err := s.home("newer").enter(); !contracts.Is[contracts.NewerFormat](err) {
		t.Errorf("a newer home was entered, with %v", err)
	}
	must(t, os.MkdirAll(string(s.home("used").store().Folder(id)), 0o700))
	pod, err := journal.TryAcquire(s.home("attended").podLock(id))
	must(t, err)
	defer pod.Release()
	for _, name := range []string{"stray", "attended", "used", "newer"} {
		must(t, os.Chtimes(string(s.home(name)), old, old))
	}
	must(t, s.sweep(t.Context()))
	if left := s.homes(); len(left) != 4 || journal.Exists(string(s.home("stray"))) {
		t.Errorf("left %v", left)
	}
}
