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
