//go:build !portable

package proc

import (
	"errors"
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// Confinement names what the kernel can enforce, or says why it cannot.
func Confinement() (string, error) {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case err != nil:
		return "", fmt.Errorf("this kernel has no Landlock (%w); it needs Linux 5.19 or later with Landlock enabled", err)
	case abi < 2:
		return "", fmt.Errorf("this kernel's Landlock (ABI %d) refuses every move of a file between folders; "+
			"it needs Linux 5.19 or later", abi)
	case abi == 2:
		return "Landlock ABI 2, which cannot refuse truncate(2),", nil
	}
	return fmt.Sprintf("Landlock ABI %d", abi), nil
}

// FullConfinement is Confinement for a caller that also needs truncation refused.
func FullConfinement() error {
	if abi, err := ll.LandlockGetABIVersion(); err == nil && abi == 2 {
		return errors.New("this kernel's Landlock (ABI 2) cannot refuse truncation; it needs Linux 6.2 or later")
	}
	_, err := Confinement()
	return err
}

// confine has the kernel refuse this process's writes, and its descendants',
// outside the given paths, terminals and the devices that store nothing.
func confine(writable []string) error {
	file := landlock.AccessFSSet(ll.AccessFSWriteFile)
	if FullConfinement() == nil {
		file |= ll.AccessFSTruncate
	}
	dir := file | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	rules := []landlock.Rule{
		landlock.PathAccess(file, "/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts").IgnoreIfMissing(),
	}
	for _, path := range writable {
		// A path that cannot be reached needs no rule, and must not stop the command.
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(dir, path).IgnoreIfMissing())
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(file, path).IgnoreIfMissing())
		}
	}
	config := landlock.Config{HandledAccessFS: dir | ll.AccessFSMakeChar | ll.AccessFSMakeBlock}
	if err := config.RestrictPaths(rules...); err != nil {
		return fmt.Errorf("confining the command: %w", err)
	}
	return nil
}
