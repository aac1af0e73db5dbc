//go:build gh

package github

import (
	"fmt"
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
	return w
}

// calls returns the requests to the API since the last look.
func (w *world) calls() (calls []string) {
	w.hub.Do(func() { calls, w.hub.Calls = w.hub.Calls, nil })
	return calls
}

// has fails unless text holds each part, and none of those that begin with "!".
func (w *world) has(text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if part, not := strings.CutPrefix(part, "!"); strings.Contains(text, part) == not {
			w.T.Fatalf("%q is there: %t, in:\n%s", part, not, text)
		}
	}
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
