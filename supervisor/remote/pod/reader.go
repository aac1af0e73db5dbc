package pod

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"delegate/journal"
)

// readerPatience is how long a reader stays with nobody to serve.
var readerPatience = 5 * time.Minute

const readersDir = "readers"

// readerLock exists only in a reader. It is named after the pod, since several may share a claim.
func (s state) readerLock() servingLock {
	name, _ := os.Hostname()
	return servingLock(s.path(readersDir, filepath.Base(cmp.Or(os.Getenv("HOSTNAME"), name, "pod"))))
}

// read is pid 1 of a reader.
func (s state) read(told context.Context) error {
	d := s.readerLock()
	if err := cmp.Or(os.MkdirAll(s.path(readersDir), journal.DirMode), d.touch()); err != nil {
		return unwritable(err)
	}
	defer os.Remove(string(d))
	go func() { report(s.sweep(told)) }()
	d.awaitIdle(told, readerPatience)
	return nil
}
