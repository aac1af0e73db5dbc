package life

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// withoutLandlock makes the kernel deny having Landlock to all that this goroutine starts.
func (l lab) withoutLandlock() {
	// The thread is never unlocked, so it ends with the test.
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	l.must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		l.Skip("no seccomp: ", errno)
	}
}

func TestWithoutLandlockTheResultSaysWhatHeld(t *testing.T) {
	l := newLabOnDisk(t)
	l.withoutLandlock()
	for held, args := range map[string][]string{
		"nothing stopped the command from writing":   command.args("touch by-command", "--sandbox"),
		"only Claude Code's own read-only mode held": {"-H", "claude", "--sandbox", "-t", "fake: sh touch by-hook"},
	} {
		result := l.Collect(l.Start(args...))
		if said := result.ContainmentEvidence; !contracts.Value(result.ReadOnlyViolation) || !strings.HasPrefix(said, held) || !strings.Contains(said, "no Landlock") {
			t.Errorf("violation %v: %s", contracts.Value(result.ReadOnlyViolation), said)
		}
	}
	l.Want(2, "start", "-H", "exec", "--sandbox", "--confine", "--", "true")
}
