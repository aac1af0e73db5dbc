// Package hub is a small GitHub for tests: its API for the real gh, and its repositories for the real git.
// Both reach it as their HTTP proxy, under the name github.localhost, for which gh needs no TLS.
package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Host is the hub's name, and Token the one login that it knows.
const (
	Host  = "github.localhost"
	Token = "token-of-the-test-hub"
)

// Hub is an http.Handler. Change its fields inside Do.
type Hub struct {
	// Root holds the bare repositories, as OWNER/NAME.git. Main is the one that has the issues and the pull requests.
	Root, Main string
	// ReadOnly lists the repositories to which the user may not push, and Writers the other people who may push to Main.
	ReadOnly, Writers []string
	Issues            []Issue
	Pulls             []*Pull
	// Calls names each request to the API: a query by its name, any other by its method and path.
	Calls []string
	// Intercept may answer a call in the hub's place, or after it. It runs outside Do.
	Intercept func(call string, w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

	mu sync.Mutex
	// missing is true once the present query has named something that does not exist.
	missing bool
}

// Issue is open unless it is Closed.
type Issue struct {
	Number      int
	Title, Body string
	Labels      []string
	Closed      bool
}

// Pull is a pull request. Head is OWNER:BRANCH, and State OPEN, CLOSED or MERGED.
type Pull struct {
	Number                  int
	Title, Body, Head, Base string
	State, MergeCommit      string
	Conflicts               bool
	// Checks are by commit.
	Checks  map[string][]Check
	Reviews []Review
	Threads []Thread
	// last is the branch's commit, which outlasts the branch.
	last string
}

// Check is a job of Actions if it has an ID, and else a commit's status. An empty Conclusion is pending, and an empty Log expired.
type Check struct {
	ID                    int
	Name, Conclusion, Log string
}

// Review is also a comment in a Thread.
type Review struct{ Author, State, Body string }

// Thread is the comments on a line.
type Thread struct {
	Path     string
	Line     int
	Resolved bool
	Comments []Review
}

// Do calls change while no request is served.
func (h *Hub) Do(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

// URL is the address of a repository.
func URL(repo string) string { return "http://" + Host + "/" + repo }

// Dir is the folder of a repository.
func (h *Hub) Dir(repo string) string { return filepath.Join(h.Root, repo+".git") }

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Host {
	case Host:
		h.serveGit(w, r)
	case "api." + Host:
		h.serveAPI(w, r)
	default:
		http.Error(w, "the hub forwards nothing", http.StatusBadGateway)
	}
}

func (h *Hub) serveGit(w http.ResponseWriter, r *http.Request) {
	repo, _, _ := strings.Cut(r.URL.Path[1:], ".git/")
	refused := false
	h.Do(func() {
		refused = slices.Contains(h.ReadOnly, repo) && strings.Contains(r.URL.String(), "git-receive-pack")
	})
	git, err := exec.LookPath("git")
	if refused || err != nil {
		http.Error(w, "Permission denied", http.StatusForbidden)
		return
	}
	env := []string{"GIT_PROJECT_ROOT=" + h.Root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user", "GIT_CONFIG_NOSYSTEM=1"}
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env}).ServeHTTP(w, r)
}

// input is the body of any request.
type input struct {
	Query                   string
	Variables               map[string]json.RawMessage
	Title, Body, Head, Base string
}

func (h *Hub) serveAPI(w http.ResponseWriter, r *http.Request) {
	var in input
	// Only a server that has read it all notices that a client has gone.
	sent, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(sent, &in) // A GET has none.
	call := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/repos/"+h.Main+"/")
	var asked []selection
	if in.Query != "" {
		call, asked = parse(in.Query, in.Variables)
	}
	serve := func(w http.ResponseWriter, r *http.Request) {
		h.Do(func() {
			code, body := http.StatusUnauthorized, `{"message": "Bad credentials"}`
			if strings.HasSuffix(r.Header.Get("Authorization"), " "+Token) {
				code, body = h.answer(call, asked, in)
			}
			w.Header().Set("Content-Type", "text/plain")
			if strings.HasPrefix(body, "{") {
				w.Header().Set("Content-Type", "application/json; charset=utf-8")
			}
			w.WriteHeader(code)
			fmt.Fprint(w, body)
		})
	}
	h.mu.Lock()
	h.Calls = append(h.Calls, call)
	intercept := h.Intercept
	h.mu.Unlock()
	if intercept != nil {
		intercept(call, w, r, serve)
		return
	}
	serve(w, r)
}

func (h *Hub) answer(call string, asked []selection, in input) (code int, body string) {
	var number int
	is := func(format string) bool {
		_, err := fmt.Sscanf(call, format, &number)
		return err == nil
	}
	switch {
	case asked != nil:
		return http.StatusOK, h.execute(asked)
	case call == "POST pulls":
		return h.open(in)
	case is("PATCH pulls/%d") && h.pull(number) != nil:
		if len([]rune(in.Body)) > maxBody {
			return invalid("body is too long")
		}
		h.pull(number).Body = in.Body
		return http.StatusOK, h.pull(number).json(h.Main)
	case is("GET actions/jobs/%d/logs"):
		return h.log(number)
	}
	return http.StatusNotFound, `{"message": "Not Found"}`
}

const maxBody = 65536

func invalid(why string) (int, string) {
	return http.StatusUnprocessableEntity, `{"message": "Validation Failed", "errors": [{"code": "custom", "message": "` + why + `"}]}`
}

func (h *Hub) open(in input) (int, string) {
	p := &Pull{Number: 1000 + len(h.Pulls), Title: in.Title, Body: in.Body, Head: in.Head, Base: in.Base, State: "OPEN"}
	switch {
	case in.Title == "" || len([]rune(in.Title)) > 256 || len([]rune(in.Body)) > maxBody:
		return invalid("the title or the body is missing or too long")
	case h.head(p) == "" || h.Tip(h.Main, p.Base) == "":
		return invalid("no such branch")
	case h.head(p) == h.Tip(h.Main, p.Base):
		return invalid("No commits between " + p.Base + " and " + p.Head)
	case slices.ContainsFunc(h.Pulls, func(other *Pull) bool { return other.Head == p.Head && other.State == "OPEN" }):
		return invalid("A pull request already exists for " + p.Head)
	}
	h.Pulls = append(h.Pulls, p)
	return http.StatusCreated, p.json(h.Main)
}

func (p *Pull) url(repo string) string { return URL(repo) + "/pull/" + strconv.Itoa(p.Number) }

func (p *Pull) json(repo string) string {
	return fmt.Sprintf(`{"number": %d, "html_url": %q}`, p.Number, p.url(repo))
}

func (h *Hub) pull(number int) *Pull {
	if i := number - 1000; i >= 0 && i < len(h.Pulls) {
		return h.Pulls[i]
	}
	return nil
}

func (h *Hub) log(job int) (int, string) {
	for _, p := range h.Pulls {
		for _, c := range p.Checks[h.head(p)] {
			if c.ID == job && c.Log != "" {
				return http.StatusOK, c.Log
			}
		}
	}
	return http.StatusGone, `{"message": "Gone"}`
}

// Tip returns the commit of a branch, or "".
func (h *Hub) Tip(repo, branch string) string {
	out, _ := exec.Command("git", "--git-dir="+h.Dir(repo), "rev-parse", "-q", "--verify", "refs/heads/"+branch).Output()
	return strings.TrimSpace(string(out))
}

// Source is the repository and the branch that a pull request is from. A fork has the name of its parent.
func (h *Hub) Source(p *Pull) (repo, branch string) {
	owner, branch, _ := strings.Cut(p.Head, ":")
	return owner + "/" + filepath.Base(h.Main), branch
}

func (h *Hub) head(p *Pull) string {
	if p.State != "MERGED" {
		p.last = cmp.Or(h.Tip(h.Source(p)), p.last)
	}
	return p.last
}

// Merged notes that the tip of the base is a pull request's merge. Later pushes to its branch are not part of it.
func (h *Hub) Merged(p *Pull) {
	h.head(p)
	p.State, p.MergeCommit = "MERGED", h.Tip(h.Main, p.Base)
}

func (h *Hub) exists(repo string) bool {
	_, err := os.Stat(h.Dir(repo))
	return err == nil
}
