package watch

import (
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"delegate/test/rig"
)

func TestCompletionInRealShells(t *testing.T) {
	t.Parallel()
	for name, shell := range map[string]struct {
		flags []string
		load  string
	}{
		"bash": {[]string{"--norc", "--noprofile"}, `PS1='$ '; eval "$(delegate completion bash)"`},
		"zsh":  {[]string{"-f"}, `PS1='$ '; bindkey -e; autoload compinit; compinit -u; source <(delegate completion zsh)`},
		"fish": {[]string{"--no-config"}, `function fish_prompt; echo '$ '; end; set fish_autosuggestion_enabled 0; delegate completion fish | source`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, err := exec.LookPath(name)
			if err != nil {
				t.Skip(err)
			}
			r := rig.New(t)
			id := r.Start("-H", "codex", "-t", "Fix: $(touch ran) `touch ran`")
			r.Collect(id)
			r.Write("docs/plan.yaml", "")
			cmd := exec.Command(path, shell.flags...)
			cmd.Dir, cmd.Env = r.Repo, r.Env
			term := onTerminal(r, cmd, 160, 50, color.Black)
			term.press(shell.load+`; echo load''ed`+enter, `^loaded`, `^\$ *$`)
			for _, c := range [][2]string{
				{"colle", "collect"},
				{"flow blu", "flow blueprints"},
				{"logs cod", "logs " + id},
				{"cancel " + id[len(id)-6:len(id)-1], "cancel " + id[len(id)-6:]},
				{"status las", "status last"},
				{"start --sandb", "start --sandbox"},
				{"start -t 'a b' -H gem", "start -t 'a b' -H gemini"},
				{"start --harness=openc", "start --harness=opencode"},
				{"start --resume cod", "start --resume " + id},
				{"start --task-file READ", "start --task-file README.md"},
				{"start --task-file=READ", "start --task-file=README.md"},
				{"start --cwd do", "start --cwd docs/"},
				{"flow run docs/pl", "flow run docs/plan.yaml"},
			} {
				term.press("delegate "+c[0]+"\t", `^\$ delegate `+c[1]+` *$`)
				term.press("\x15", `!^\$ delegate`)
			}
			if _, err := os.Stat(filepath.Join(r.Repo, "ran")); err == nil {
				t.Error("the shell ran a task's text")
			}
			term.press("exit" + enter)
			term.end()
		})
	}
}
