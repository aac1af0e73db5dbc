//go:build live

package live

import (
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/test/mock"
)

// Confined, a CLI can write only to its StateDirs, so a resume shows that they are enough.
func TestStateDirsAreEnough(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		if _, stderr, code := r.try(r.binary, "run", "-H", "exec", "--sandbox", "--confine", "--", "true"); code == contracts.ExitUsage && strings.Contains(stderr, "Landlock") {
			r.Skip(stderr)
		}
		script := r.model.Script(mock.ReadFile(r.path("README.md")), mock.Say("Read it."))
		first := r.run("-H", cli, "--sandbox", "--confine", "-t", "Read the file.")
		r.wantSuccess(first, script)

		script = r.model.Script(mock.Say("Green."))
		r.wantSuccess(r.run("--resume", first.RunID, "-t", "What colour?"), script)
		if !script.Saw(readme) {
			r.Error("the resume has lost what was read")
		}
	})
}
