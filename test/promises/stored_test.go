package promises

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/journal"
	"delegate/test/rig"
)

var record = flag.String("record", "", "store what this build writes as testdata/NAME.json; do so for each release that changes a format")

// relic is all that one release stored in a scratch world, and what it printed about it.
type relic struct {
	Files   map[string]string `json:"files"`
	Links   map[string]string `json:"links"`
	Folders []string          `json:"folders"`
	Printed []printed         `json:"printed"`
}

type printed struct {
	Args   []string        `json:"args"`
	Stdout json.RawMessage `json:"stdout"`
}

// anyRoot stands for the world's root in a relic.
const anyRoot = "/WORLD"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatWasStoredOpens(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.json")
	if len(paths) == 0 {
		t.Fatal("there is no relic")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := rig.New(t).With("DELEGATE_PRUNE_DAYS=0")
			text, err := os.ReadFile(path)
			must(t, err)
			var old relic
			must(t, json.Unmarshal([]byte(strings.ReplaceAll(string(text), anyRoot, r.Root)), &old))
			for _, folder := range old.Folders {
				must(t, os.MkdirAll(filepath.Join(r.Root, folder), 0o700))
			}
			for name, content := range old.Files {
				r.Write(filepath.Join(r.Root, name), content)
			}
			for name, target := range old.Links {
				must(t, os.Symlink(target, filepath.Join(r.Root, name)))
			}
			for _, p := range old.Printed {
				holds(t, strings.Join(p.Args, " ")+": ", gjson.ParseBytes(p.Stdout), gjson.Parse(r.Want(0, p.Args...).Stdout))
			}
		})
	}
}

// holds checks that all that was printed then is printed now.
func holds(t *testing.T, path string, then, now gjson.Result) {
	if then.Type != gjson.JSON && (!now.Exists() || then.Type != now.Type || then.String() != now.String()) ||
		then.IsArray() && (!now.IsArray() || len(then.Array()) != len(now.Array())) {
		t.Errorf("%s was %s, and is %s", path, then.Raw, now.Raw)
		return
	}
	if then.Type == gjson.JSON {
		then.ForEach(func(key, value gjson.Result) bool {
			if key.Str != "elapsed_s" {
				holds(t, path+"."+key.String(), value, now.Get(gjson.Escape(key.String())))
			}
			return true
		})
	}
}

// populate uses every stored format, and returns the commands that read them.
func populate(r *rig.Rig) (reads [][]string) {
	first := r.Start("-H", "claude", "--space-name", "kept", "--verify", "true", "-t", "fake: sh echo one > one.txt",
		"--output-schema", r.Write("../schema.json", `{"type": "object"}`))
	r.Collect(first)
	second := r.Start("--resume", first, "-t", "fake: sh echo two > two.txt")
	failed := r.Start("-H", "codex", "--sandbox", "-t", "fake: fail 401 Unauthorized")
	// This stands in for ssh: it runs the remote command here, with a runs folder of its own.
	ssh := r.Write("../transport", "DELEGATE_RUNS_DIR="+r.Root+"/host XDG_STATE_HOME="+r.Root+"/host exec sh -c \"$2\"\n")
	far := r.With("DELEGATE_SSH=sh " + ssh)
	remote := far.Start("--on", "build", "-H", "codex", "-t", "fake: sh echo far > far.txt")
	far.Want(1, "wait", second, failed, remote)

	plan := r.Write("../plan.yaml", `{harness: codex, verify: test -f a, tasks: {a: {prompt: "fake: sh touch a", candidates: 2}, b: {prompt: Review., needs: a, sandbox: true}}}`)
	done := r.Want(0, "flow", "run", plan, "--live", "--json").Get("flow_id").Str
	open := r.Want(0, "flow", "new", "--objective", "By hand", "-H", "claude").Get("flow_id").Str
	r.Want(0, "task", "add", open, "a", "--prompt", "fake: sh delegate send --subject Hello")
	r.Want(0, "task", "add", open, "b", "--prompt", "Later.", "--needs", "a", "--gate", "Go on?")
	r.Want(0, "run", "--flow", open, "--task-id", "a")
	r.Want(0, "inbox", open)

	reads = [][]string{{"list"}, {"flow", "list"}, {"inbox", open}, {"status", open}, {"gate", "list", open}, {"task", "show", open, "a"}, {"space", "list", "--all"}}
	for _, id := range []string{first, second, failed, remote, done} {
		reads = append(reads, []string{"collect", id}, []string{"diff", id, "--cumulative"})
	}
	return append(reads, []string{"collect", second, "--answer"}, []string{"status", remote})
}

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("it runs only with -record")
	}
	r := rig.New(t)
	now := relic{Files: map[string]string{}, Links: map[string]string{}}
	for _, args := range populate(r) {
		args = append(args, "--json")
		now.Printed = append(now.Printed, printed{args, json.RawMessage(r.Want(0, args...).Stdout)})
	}
	r.Until("the supervisors have gone", func() bool { return len(r.Processes()) == 0 })
	runs, _ := filepath.Rel(r.Root, r.Runs)
	must(t, fs.WalkDir(os.DirFS(r.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		parts := strings.Split(name, "/")
		switch {
		case err != nil || parts[0] == "host" || parts[0] != runs && !slices.Contains(parts, ".records"):
		case entry.IsDir():
			now.Folders = append(now.Folders, name)
		case entry.Type() == fs.ModeSymlink:
			now.Links[name], err = os.Readlink(filepath.Join(r.Root, name))
		default:
			now.Files[name] = r.Read(filepath.Join(r.Root, name))
		}
		return err
	}))
	text, err := journal.Encode(now)
	must(t, err)
	neutral := strings.NewReplacer(r.Root, anyRoot, filepath.Dir(rig.Binary()), "/BIN")
	must(t, os.WriteFile("testdata/"+*record+".json", []byte(neutral.Replace(string(text))), 0o644))
}
