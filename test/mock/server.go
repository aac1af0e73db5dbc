package mock

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Server answers on loopback. Each CLI has its own base URL.
type Server struct {
	http    *httptest.Server
	closing chan struct{}

	mu      sync.Mutex // guards these, and every Script's fields
	scripts []*Script
	calls   int
	pages   map[string]string
}

// A Script is the replies to one run's calls, in order.
type Script struct {
	server   *Server
	marker   string
	steps    []Step
	requests []Request
	served   Usage
}

// A Request is one model call as it was received.
type Request struct {
	CLI  string
	Path string
	Body []byte
}

// Usage counts tokens in kinds that do not overlap, except that Output includes Reasoning.
type Usage struct {
	Fresh, CacheRead, CacheWrite, Output, Reasoning int64
}

// Input is all three kinds of input.
func (u Usage) Input() int64 { return u.Fresh + u.CacheRead + u.CacheWrite }

// Total is input and output.
func (u Usage) Total() int64 { return u.Input() + u.Output }

// Start starts a server with no script.
func Start() *Server {
	s := &Server{closing: make(chan struct{}), pages: map[string]string{}}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Close ends hanging calls and stops the server.
func (s *Server) Close() {
	close(s.closing)
	s.http.Close()
}

// URL is the base URL for a CLI, without a version.
func (s *Server) URL(cli string) string { return s.http.URL + "/" + cli }

// Page serves JSON at a path below any CLI's base URL, as a provider does for a login's account.
func (s *Server) Page(path, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = body
}

func (s *Server) page(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pages[path]
}

// Script answers all calls from now on.
func (s *Server) Script(steps ...Step) *Script { return s.ScriptFor("", steps...) }

// ScriptFor answers the calls that hold marker, so that runs can go side by side.
// Of several scripts that match, the newest answers.
func (s *Server) ScriptFor(marker string, steps ...Step) *Script {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := &Script{server: s, marker: marker, steps: steps}
	s.scripts = append(s.scripts, script)
	return script
}

// Requests returns the calls that the script has received.
func (s *Script) Requests() []Request {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	return slices.Clone(s.requests)
}

// Served is the usage of all the script's replies.
func (s *Script) Served() Usage {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	return s.served
}

// Saw reports whether any of the script's calls held text.
func (s *Script) Saw(text string) bool {
	return slices.ContainsFunc(s.Requests(), func(r Request) bool { return r.Holds(text) })
}

// Strings returns every string in the request's JSON, keys included, in order.
func (r Request) Strings() (all []string) {
	for d := json.NewDecoder(bytes.NewReader(r.Body)); ; {
		token, err := d.Token()
		if err != nil {
			return all
		}
		if s, ok := token.(string); ok {
			all = append(all, s)
		}
	}
}

// Holds reports whether text is part of a string in the request.
func (r Request) Holds(text string) bool {
	return slices.ContainsFunc(r.Strings(), func(s string) bool { return strings.Contains(s, text) })
}

// A reply is a step made ready for one call.
type reply struct {
	id, model, text string
	call            *toolCall
	cut             bool
	usage           Usage
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	cli, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if page := s.page("/" + path); page != "" {
		send(w, http.StatusOK, nil, page)
		return
	}
	body, err := io.ReadAll(r.Body)
	write := wireFor(path)
	if err != nil || write == nil || r.Method != http.MethodPost {
		fail(w, http.StatusNotFound, "no such endpoint")
		return
	}
	request := Request{CLI: cli, Path: path, Body: body}
	script, step, n := s.next(request)
	if script == nil {
		fail(w, http.StatusBadRequest, "the script has no step for this call")
		return
	}
	for step.decide != nil {
		step = step.decide(request)
	}
	switch {
	case step.body != "":
		send(w, step.status, step.header, step.body)
	case step.status != 0:
		// The wording gives nothing away, so a test of it tests the status.
		fail(w, step.status, "scripted failure")
	case step.hang:
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
	default:
		var asked struct{ Model string }
		_ = json.Unmarshal(body, &asked) // Gemini names the model in the path instead.
		answer := reply{id: fmt.Sprintf("%04d", n), model: asked.Model, text: step.text, cut: step.cut, usage: script.charge(cli)}
		if step.tool != nil {
			answer.call = new(step.tool(cli))
		}
		w.Header().Set("Content-Type", "text/event-stream")
		write(events{w}, answer)
	}
}

// next takes the step for a request, and numbers the call.
func (s *Server) next(r Request) (*Script, Step, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	for _, script := range slices.Backward(s.scripts) {
		if script.marker != "" && !r.Holds(script.marker) {
			continue
		}
		script.requests = append(script.requests, r)
		if len(script.steps) == 0 {
			break
		}
		step := script.steps[0]
		if repeats := step.status != 0 || step.hang || step.cut; !repeats || len(script.steps) > 1 {
			script.steps = script.steps[1:]
		}
		return script, step, s.calls
	}
	return nil, Step{}, s.calls
}

// charge gives each call other figures, so that one counted twice or not at all shows.
func (s *Script) charge(cli string) Usage {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	n := int64(len(s.requests))
	u := Usage{Fresh: 101 * n, CacheRead: 1009 * n, CacheWrite: 13 * n, Output: 53 * n, Reasoning: 7 * n}
	if cli == "gemini" || cli == "opencode" {
		// Their protocols here have no figure for it.
		u.CacheWrite = 0
	}
	t := s.served
	s.served = Usage{t.Fresh + u.Fresh, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite, t.Output + u.Output, t.Reasoning + u.Reasoning}
	return u
}

func fail(w http.ResponseWriter, status int, message string) {
	send(w, status, nil, fmt.Sprintf(`{"type":"error","error":{"type":"error","message":%q}}`, message))
}

func send(w http.ResponseWriter, status int, header map[string]string, body string) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}
