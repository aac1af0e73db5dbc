//go:build unix

package kube

import (
	"path/filepath"
	"testing"
)

// Each session that is given the whole task adds a line, so the lines show that it also had the work so far.
const addLine = "sh echo line >> lines.txt"

func TestWithNoClaimEveryLoopGoesOnFromThePatch(t *testing.T) {
	l := newLab(t)
	plan := l.Write(filepath.Join(l.Root, "plan.yaml"), `harness: claude
prove: true
tasks:
  build: {item: "1", retries: 1, verify: "sed -n 2p lines.txt | grep line", prompt: "`+prompt(addLine)+`"}
  review:
    item: "1"
    reviews: build
    prompt: |
      fake: eval sed -n 3p lines.txt | grep -q line || f='{"severity":"high","problem":"short"}'; echo "output {\"findings\":[$f]}"
`)
	flow := l.Want(0, "flow", "start", plan, "--on", "fleet", "--live").Get("flow_id").Str
	l.Want(0, "wait", flow)
	l.Want(0, "work", "--resume", flow+".1", "Once more")
	l.Same("the attempts", l.Want(0, "collect", flow, "--json").Get("tasks.0.attempts.#.[cause,resumed]|@flatten|@ugly"),
		`[false,"check",false,"findings",false,"resume",false]`)
	l.Want(0, "land", flow+".1")
	l.Same("what landed", l.Read("lines.txt"), "line\nline\nline\nline\n")
	l.untilNoJobs()
}

func TestWithNoClaimWorkResumesARunFromItsPatch(t *testing.T) {
	l := newLab(t)
	id := l.there(addLine)
	l.Want(0, "wait", id)
	l.Want(0, "work", "--resume", id, "Once more")
	l.Want(0, "apply", id)
	l.Same("the work", l.Read("lines.txt"), "line\nline\n")
}
