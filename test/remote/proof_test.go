package remote

import (
	"path/filepath"
	"testing"
)

func TestAProofComesHome(t *testing.T) {
	l := newLab(t)
	l.Write("tests/a.sh", "echo the old test; exit 1\n")
	id := l.there("sh echo true > tests/a.sh; touch code", "--verify", "sh tests/a.sh", "--prove")
	logs := l.Collect(id).Proof.Logs

	older := l.filtered(`s/"option:\(prove\|allow_test_changes\|tests\|protect\)",//g`)
	flags := []string{"--verify", "true", "--prove", "--allow-test-changes", "--tests", "a", "--protect", "b"}
	l.Has(older.Want(2, append([]string{"start"}, task("say x", flags...)...)...).Stderr,
		"lacks --allow-test-changes, --protect, --prove, --tests; upgrade it there")

	l.down()
	for _, log := range []string{*logs.OriginalTests, *logs.Before} {
		l.Same("the log's folder", filepath.Dir(log), filepath.Join(l.Runs, id))
		l.Same("the log", l.Read(log), "the old test\n")
	}
	l.Same("the test side", l.Want(0, "diff", id, "--tests", "--json").Get("[paths.#,paths.0]"), `[1,"tests/a.sh"]`)
}

func TestCarriedWorkOutlastsTheFetchOfTheFirstAttempt(t *testing.T) {
	l := newLab(t)
	id := l.flow(`tasks:
  a: {item: a, prompt: "fake: sh echo a > a.txt"}
  b: {item: a, host: build, needs: [a], retries: 1, prompt: "fake: sh echo b > b.txt",
      verify: ["test -e ~/tried || { touch ~/tried; false; }"]}
`)
	l.Want(0, "wait", id)
	l.Same("the attempts", l.Want(0, "collect", id, "--json").Get("tasks.1.attempts.#.resumed|@ugly"), `[false,true]`)
	l.Same("the work", l.Want(0, "diff", id, "--json").Get("paths|@ugly"), `["a.txt","b.txt"]`)
}
