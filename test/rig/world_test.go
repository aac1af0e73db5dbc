package rig

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestCloseReportsAndStopsALeak(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no /proc to find leaks in")
	}
	w, err := NewWorld(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	leak := exec.Command("sleep", "600")
	leak.Env = w.Env
	if err := leak.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = leak.Process.Kill(); _ = leak.Wait() }()
	Eventually(Patience, func() bool { return len(w.Processes()) > 0 })
	if err := w.Close(0); err == nil || !strings.Contains(err.Error(), "sleep 600") || len(w.Processes()) > 0 {
		t.Errorf("got %v, and %v still run", err, w.Processes())
	}
}

func TestCloseReportsARaceInAnotherProcess(t *testing.T) {
	if !race {
		t.Skip("needs -race")
	}
	if os.Getenv("RACE_ON_PURPOSE") != "" {
		shared, done := 0, make(chan int)
		go func() { shared++; done <- 0 }()
		shared++
		os.Exit(<-done)
	}
	w, err := NewWorld(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w.Setenv("RACE_ON_PURPOSE", "1")
	racer := exec.Command(os.Args[0], "-test.run="+t.Name())
	racer.Env = w.Env
	_ = racer.Run() // Nobody sees a detached process's exit either.
	if err := w.Close(0); err == nil || !strings.Contains(err.Error(), "DATA RACE") {
		t.Errorf("got %v", err)
	}
}
