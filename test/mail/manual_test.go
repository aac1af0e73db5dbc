package mail

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"delegate/test/rig"
)

// agent turns the manual's prompts into directives for the fake CLI.
const agent = `#!/bin/sh
case $DELEGATE_TASK_ID in
store) echo 'fake: sh delegate ask --question "Which database?" | grep answer > store.txt' ;;
docs) echo 'fake: sh cp store.txt docs.txt' ;;
esac > "$TMPDIR/$$"
cat - "$TMPDIR/$$" | "$FAKE" "$@"
`

func TestTheManualsLoop(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("jq"); err != nil {
		t.Skip("the manual's script needs jq")
	}
	r := rig.New(t)
	cli := r.Script(filepath.Join(r.Root, "agent"), agent)
	r = r.With("FAKE="+rig.Fake(), "DELEGATE_BIN_CLAUDE="+cli, "DELEGATE_BIN_CODEX="+cli)
	loop := r.Write(filepath.Join(r.Root, "loop"), r.Examples("../../docs/guide.md#Driving a flow by hand", "sh")[0])
	out := r.Shell("echo SQLite | sh '" + loop + "'")
	if out.Code != 0 || !strings.Contains(out.Stdout, "Which database?") {
		t.Fatal(out)
	}
	if got := r.Read("docs.txt"); !strings.Contains(got, `"answer": "SQLite"`) {
		t.Errorf("the applied work holds %q, not the answer", got)
	}
}
