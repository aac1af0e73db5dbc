package proc

import (
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// Confinement names what the kernel can enforce, or says why it cannot.
func Confinement() (string, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return "", fmt.Errorf("this kernel has no Landlock (%w); it needs Linux 6.2 or later with Landlock enabled", err)
	}
	// Before version 3 a file outside the rules could still be truncated.
	if abi < 3 {
		return "", fmt.Errorf("this kernel's Landlock (ABI %d) cannot refuse truncation; it needs Linux 6.2 or later", abi)
	}
	return fmt.Sprintf("Landlock ABI %d", abi), nil
}

// confine has the kernel refuse this process's writes, and its descendants',
// outside the given paths, the null device and terminals.
func confine(writable []string) error {
	const (
		file = ll.AccessFSWriteFile | ll.AccessFSTruncate
		dir  = file | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
			ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
		devices = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
	)
	rules := []landlock.Rule{
		landlock.PathAccess(file, "/dev/null", "/dev/tty", "/dev/ptmx", "/dev/pts").IgnoreIfMissing(),
	}
	for _, path := range writable {
		access := landlock.AccessFSSet(dir)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			access = file
		}
		rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
	}
	if err := (landlock.Config{HandledAccessFS: dir | devices}).RestrictPaths(rules...); err != nil {
		return fmt.Errorf("confining the command: %w", err)
	}
	return nil
}
