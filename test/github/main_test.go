//go:build gh

package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/test/github/hub"
	"delegate/test/rig"
)

func TestMain(m *testing.M) {
	if err := rig.CheckLoopbackOnly(); err != nil {
		fmt.Fprintf(os.Stderr, "%v; start these tests with test/github/run\n", err)
		os.Exit(2)
	}
	rig.Main(m)
}

const project = "acme/widget"

// world is a clone of a project on a hub of its own.
type world struct {
	*rig.Rig
	hub    *hub.Hub
	server *httptest.Server
}

func newWorld(t *testing.T) *world {
	w := &world{Rig: rig.New(t)}
	w.hub = &hub.Hub{Root: filepath.Join(w.Root, "hub"), Main: project, Writers: []string{"maya", "noor"}}
	w.server = httptest.NewServer(w.hub)
	t.Cleanup(w.server.Close)
	w.Env = append(w.Env, "GH_HOST="+hub.Host, "GH_TOKEN="+hub.Token, "GH_TELEMETRY=0", "http_proxy="+w.server.URL,
		// Users set these, and each spoils what gh prints.
		"GH_FORCE_TTY=1", "CLICOLOR_FORCE=1", "GH_DEBUG=api")
	w.Git("clone", "-q", "--bare", "--template=", ".", w.hub.Dir(project))
	w.Git("remote", "add", "origin", hub.URL(project)+".git")
	w.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	w.Git("branch", "-q", "--set-upstream-to=origin/main")
	w.instruct("Be brief.")
	return w
}

// instruct gives the default agent directives for every attempt.
func (w *world) instruct(text string) {
	config := fmt.Sprintf("defaults: {agent: builder}\nagents: {builder: {harness: claude, instructions: %q}}\n", text)
	w.Write(filepath.Join(w.Home, ".config/delegate/config.yaml"), config)
}

// calls returns the requests to the API since the last look.
func (w *world) calls() (calls []string) {
	w.hub.Do(func() { calls, w.hub.Calls = w.hub.Calls, nil })
	return calls
}

func (w *world) equal(got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Fatalf("got %q, want %q", got, want)
	}
}

// withoutGh has a PATH that lacks only gh.
func (w *world) withoutGh() *rig.Rig {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "gh"))
		return err == nil
	})
	tools := filepath.Join(w.Root, "tools")
	w.Shell(`mkdir -p ../tools; ln -sf "$(command -v git)" "$(command -v sh)" ../tools`)
	return w.With("PATH=" + strings.Join(append(folders, tools), ":"))
}

// intercept takes over one kind of call. A nil handler ends that.
func (w *world) intercept(name string, handle func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)) {
	w.hub.Do(func() {
		w.hub.Intercept = func(call string, w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if call == name && handle != nil {
				handle(w, r, serve)
				return
			}
			serve(w, r)
		}
	})
}

// savePrompt has the agent leave its prompt for world.prompt.
const savePrompt = `fake: sh printf %s "$FAKE_PROMPT" > "$HOME/prompt"`

func (w *world) prompt() string { return w.Read(filepath.Join(w.Home, "prompt")) }

// work has an agent run a script, and returns the piece's id.
func (w *world) work(title, script string, flags ...string) string {
	w.T.Helper()
	args := append([]string{"work", "--json", title + "\nfake: sh " + script}, flags...)
	return w.Want(0, args...).Get("items.0.short_id").Str
}

func (w *world) rework(id, script string) {
	w.T.Helper()
	w.Want(0, "work", "--resume", id, "Again.\nfake: sh "+script)
}

// remote runs git in the project's repository on the hub.
func (w *world) remote(args ...string) string {
	w.T.Helper()
	return w.Git(append([]string{"--git-dir=" + w.hub.Dir(project)}, args...)...)
}

// push is somebody else's commit to a branch of the project.
func (w *world) push(branch, script string) {
	w.T.Helper()
	if out := w.Shell(pushScript(w.hub.Dir(project), branch, script)); out.Code != 0 {
		w.T.Fatal(out)
	}
}

func pushScript(repo, branch, script string) string {
	return fmt.Sprintf(`cd "$(mktemp -d)"; git clone -q --template= -b %s %s .; %s; git add -A; git commit -qm Theirs; git push -q`,
		branch, repo, script)
}

func (w *world) pull(i int) (pull hub.Pull) {
	w.hub.Do(func() { pull = *w.hub.Pulls[i] })
	return pull
}

func (w *world) pulls() (count string) {
	w.hub.Do(func() { count = fmt.Sprint(len(w.hub.Pulls)) })
	return count
}

// edit changes the first pull request.
func (w *world) edit(change func(*hub.Pull)) { w.hub.Do(func() { change(w.hub.Pulls[0]) }) }

func (w *world) branch(i int) string {
	_, branch, _ := strings.Cut(w.pull(i).Head, ":")
	return branch
}

// checks gives the newest commit of the first pull request its checks.
func (w *world) checks(checks ...hub.Check) {
	tip := w.hub.Tip(project, w.branch(0))
	w.edit(func(p *hub.Pull) { p.Checks = map[string][]hub.Check{tip: checks} })
}

// merge squashes the first pull request, and deletes its branch.
func (w *world) merge() {
	w.push("main", "git merge -q --squash origin/"+w.branch(0))
	w.edit(w.hub.Merged)
	w.remote("branch", "-qD", w.branch(0))
}

// row is the first row of todo, in short.
func (w *world) row() string {
	w.T.Helper()
	row := w.Want(0, "todo", "--json").Get("rows.0")
	return row.Get("group").Str + " | " + row.Get("evidence").Str + " | " + row.Get("next").Str
}

// checkout describes all of the user's that a pull request must leave alone.
func (w *world) checkout() string {
	return w.Shell(`git status --porcelain=v2 --branch; git diff HEAD; git rev-parse main origin/main; cat .git/FETCH_HEAD 2>&1`).Stdout
}
