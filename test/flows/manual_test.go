package flows

import (
	"path/filepath"
	"strings"
	"testing"

	"delegate/test/rig"
)

const (
	manual = "../../docs/guide.md#Flows"
	batch  = "../../docs/guide.md#A batch of local checks"
)

func TestTheManualsPlanAndBlueprint(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// The examples' checks call go, and the scratch repository is no module.
	tools, calls := filepath.Join(r.Root, "tools"), filepath.Join(r.Root, "calls")
	r.Script(filepath.Join(tools, "go"), "#!/bin/sh\necho \"$*\" >> '"+calls+"'\n")
	r.Write("plan.yaml", r.Examples(manual, "yaml")[0])
	script := strings.ReplaceAll(r.Examples(manual, "sh")[0], "FLOW_ID", "$(delegate flow list | cut -d ' ' -f 1)")
	if out := r.Shell("PATH='" + tools + "':$PATH\n" + script); out.Code != 0 {
		t.Fatal(out)
	}
	// The plan checks one task and the merged result; best-of checks three candidates and the winner.
	// Those four are proved, for which go is also asked for its flags.
	got := strings.ReplaceAll(r.Read(calls), "env GOFLAGS\n", "")
	if want := "test ./server/...\n" + strings.Repeat("test ./...\n", 5); got != want {
		t.Errorf("the checks that ran are\n%s\nwant\n%s", got, want)
	}
}

func TestTheManualsBatchOfChecks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	args := strings.Fields(r.Examples(batch, "sh")[0])[1:]
	r.Write("checks.yaml", r.Examples(batch, "yaml")[0])
	r.Write("build.sh", "echo built\n")
	r.Write("deploy.sh", "echo deployed\n")
	r.Git("add", ".")
	r.Git("commit", "-qm", "Add scripts")
	r.Want(0, args...)

	r.Write("deploy.sh", "if true; then \n")
	out := r.Want(1, append(args, "--json")...)
	if got := out.Get(`tasks.#(state=="failed")#.name|@ugly`).Raw; got != `["whitespace","syntax.deploy.sh"]` || out.Get(`tasks.#(state=="completed")#|#`).Int() != 2 {
		t.Errorf("the checks that failed are %s\n%v", got, out)
	}
}
