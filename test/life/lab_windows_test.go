package life

import (
	"fmt"
	"os/exec"

	"delegate/contracts"
	"delegate/supervisor/proc"
)

func (l lab) latch(name string) latch { return latch{l, l.home(name)} }

// String is the shell command that waits.
func (g latch) String() string {
	return fmt.Sprintf(`: >"%s.reached"; until test -e "%[1]s"; do sleep 0.05; done`, g.path)
}

func (g latch) open() {
	g.reached()
	g.l.Write(g.path, "")
}

// stranger starts a process that belongs to no run.
func (l lab) stranger() contracts.Process {
	cmd := exec.Command("sleep", "600")
	l.must(cmd.Start())
	l.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return proc.Identify(cmd.Process.Pid)
}
