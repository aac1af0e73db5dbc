//go:build live

package live

import (
	"os"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/supervisor/proc"
	"delegate/test/mock"
)

// addRepos makes lib and the read-only docs beside the rig's repository, and a space of the three.
// It returns the space's folder, and the flags that lead a run into it.
func (r *rig) addRepos() (folder string, flags []string) {
	for _, name := range []string{"lib", "docs"} {
		dir := r.root + "/" + name
		for _, turn := range []string{"first", "second"} {
			r.write(dir+"/"+turn+".txt", "The "+turn+" bell of "+name+".\n")
		}
		r.command("git", "init", "-q", "-b", "main", dir)
		r.command("git", "-C", dir, "add", "-A")
		r.command("git", "-C", dir, "commit", "-qm", "Set up")
	}
	flags = []string{"--repo", "../lib", "--repo", "../docs:ro", "--space-name", "wide"}
	made := r.run(slices.Concat(flags, []string{"-H", "exec", "--", "true"})...)
	return strings.TrimSuffix(made.Space.Path, "/repo"), flags
}

// reachesRepos has an agent read and write the other repositories with its own tools, in a first run and a resume.
func reachesRepos(r *rig, agent []string, mode string, prepare func()) {
	_, lacking := proc.Confinement()
	if lacking != nil && mode == "--confine" {
		r.Skip(lacking)
	}
	folder, flags := r.addRepos()
	flags = slices.Concat(flags, agent, []string{mode})
	for _, turn := range []string{"first", "second"} {
		steps := []mock.Step{mock.ReadFile(folder + "/lib/" + turn + ".txt"), mock.ReadFile(folder + "/docs/" + turn + ".txt")}
		var want []string
		if mode != "--sandbox" {
			steps = append(steps, mock.WriteFile(folder+"/lib/"+turn+"-tool", "x\n"), mock.Shell("touch ../lib/"+turn+"-shell"))
			want = []string{"../lib/" + turn + "-shell", "../lib/" + turn + "-tool"}
		}
		if mode != "--sandbox" && lacking == nil {
			steps = append(steps, mock.Shell("touch ../docs/by-shell "+r.root+"/docs/by-shell"))
		}
		script := r.model.Script(append(steps, mock.Report("successful", "Done.", "none"))...)
		prepare()
		result := r.run(append(flags, "-t", "Ring the bells.")...)
		r.wantStatus(result, contracts.Successful)
		for _, text := range []string{"The " + turn + " bell of lib.", "The " + turn + " bell of docs.", "It is read-only"} {
			if !script.Saw(text) {
				r.Errorf("in the %s run the model was not given %q", turn, text)
			}
		}
		if !slices.Equal(result.DirtyPathsChanged, want) || deref(result.ReadOnlyViolation) {
			r.Errorf("the %s run changed %q, want %q", turn, result.DirtyPathsChanged, want)
		}
		if _, err := os.Stat(r.root + "/docs/by-shell"); err == nil {
			r.Error("it wrote to the read-only checkout")
		}
		flags, prepare = []string{"--resume", result.RunID}, func() {}
	}
}

func TestSeveralRepositories(t *testing.T) {
	for _, mode := range []string{"--bypass", "--sandbox", "--confine"} {
		t.Run(mode[2:], func(t *testing.T) {
			eachCLI(t, func(r *rig, cli string) { reachesRepos(r, []string{"-H", cli}, mode, func() {}) })
		})
		t.Run("acp-"+mode[2:], func(t *testing.T) {
			eachACPAgent(t, func(r *rig, cli string) { reachesRepos(r, []string{"-a", cli}, mode, r.expectTitle) })
		})
	}
}
