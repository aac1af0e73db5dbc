package remote

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"delegate/test/rig"
)

// stuckGit returns a folder with a git that hangs in one subcommand, and the file that says when it does.
func (l *lab) stuckGit(r *rig.Rig, subcommand string) (dir, stuck string) {
	git, err := exec.LookPath("git")
	l.Same("the search for git", err, nil)
	dir, stuck = filepath.Join(r.Root, "stuck-bin"), filepath.Join(r.Root, "stuck")
	r.Script(filepath.Join(dir, "git"), "#!/bin/sh\ncase \" $* \" in *' "+subcommand+" '*) touch '"+stuck+"'; exec sleep 600;; esac\nexec '"+git+"' \"$@\"\n")
	return dir, stuck
}

func TestACancelOrATimeoutReachesTheSending(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{{"pack-objects", "relay_aborted"}, {"index-pack", "relay_aborted"}, {"index-pack", "timeout"}} {
		phase, primary := c[0], c[1]
		t.Run(phase+" "+primary, func(t *testing.T) {
			l := newLab(t)
			dir, stuck := l.stuckGit(l.Rig, phase)
			if phase == "index-pack" {
				l.profile("PATH='" + dir + "':$PATH")
			} else {
				l.Setenv("PATH", dir+":"+filepath.Dir(rig.Binary())+":/usr/bin:/bin")
			}
			args := append([]string{"run", "--json"}, task(l.held())...)
			if primary == "timeout" {
				l.Setenv("DELEGATE_SSH_TIMEOUT", "4s")
				args = append(args, "--timeout", "1s")
			}
			run := l.Background(args...)
			if primary != "timeout" {
				l.UntilFile(stuck)
				l.Want(0, "cancel", l.onlyRun())
			}
			out := run()
			l.Same("the end: "+out.Stderr, []any{out.Code, out.Get("status_provenance.primary")}, []any{1, primary})
			l.Same("the host's runs", l.host.Want(0, "list").Stdout, "")
		})
	}
}

func TestAWaitEndsThoughTheHostOnlyBeats(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	beating := l.Script(l.onHost("beating"), `#!/bin/sh
delegate "$@" </dev/null
while printf '\ndelegate-remote {"body":{"beat":true}}\n'; do sleep 0.2; done
`)
	l.Has(l.With("DELEGATE_REMOTE_BIN="+beating).Want(6, "collect", id, "--wait", "0.1").Stderr, "still busy")
	l.Want(0, "cancel", id)
}

func TestLoginShells(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			l := newLab(t)
			l.profile(`exec ` + shell + ` -c "$SSH_ORIGINAL_COMMAND"`)
			const odd = `it's a\\b!x $HOME/delegate`
			l.Script(filepath.Join(l.host.Home, odd), "#!/bin/sh\nexec delegate \"$@\"\n")
			l.With("DELEGATE_REMOTE_BIN=~/"+odd).Want(0, "run", "--on", "build", "-H", "exec", "--", "true")
			for _, missing := range []string{"no-delegate", "/no/delegate"} {
				said := l.With("DELEGATE_REMOTE_BIN="+missing).Want(2, "run", "--on", "build", "-H", "exec", "--", "true").Stderr
				l.Has(said, "does not start there", "DELEGATE_REMOTE_BIN")
				l.Same("the shell's cause in "+said, regexp.MustCompile(`(?i)not found|no such file|unknown command`).MatchString(said), true)
			}
		})
	}
}

// typeRemedy runs, from outside any repository, the command that a message suggests.
func (l *lab) typeRemedy(r *rig.Rig, message, with string) {
	l.T.Helper()
	remedy := regexp.MustCompile("`([^`]*" + with + "[^`]*)`").FindStringSubmatch(message)
	l.Same("a remedy in "+message, remedy != nil, true)
	cmd := exec.Command("sh", "-c", remedy[1])
	cmd.Dir, cmd.Env = "/", r.Env
	if out := r.Exec(cmd); out.Code != 0 {
		l.T.Fatalf("%s: %v", remedy[1], out)
	}
}

func TestTeardownRunsOnTheHostAndRemediesWork(t *testing.T) {
	l := newLab(t)
	torn := l.onHost("torn")
	l.down()
	said := l.Want(6, append([]string{"start"}, task("say x")...)...).Stderr
	l.up()
	l.typeRemedy(l.Rig, said, " whoami")

	id := l.there("sh echo x > a.txt", "--teardown", "pwd -P > '"+torn+"'", "--verify", "true", "--verify-overlap")
	space := l.Collect(id).Space
	l.Has(l.host.Read(filepath.Join(l.host.Runs, id, "meta.json")), `"verify_overlap": true`)
	l.typeRemedy(l.Rig, l.prune().Stdout, "space release")
	l.Same("where the teardown ran", strings.TrimSpace(l.Read(torn)), space.Path)

	older := l.filtered(`s/"option:teardown",//; s/"option:verify_overlap",//`)
	l.Has(older.Want(2, append([]string{"start"}, task("say x", "--teardown", "true", "--verify-overlap")...)...).Stderr, "lacks --teardown, --verify-overlap")
}
