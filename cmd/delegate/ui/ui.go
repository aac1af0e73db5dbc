// Package ui serves the page of `delegate ui` on loopback. It is a front end on the Service, and keeps nothing of its own.
package ui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"delegate/cmd/delegate/ui/board"
	"delegate/cmd/delegate/ui/editor"
	"delegate/cmd/delegate/ui/live"
	"delegate/cmd/delegate/ui/review"
	"delegate/cmd/delegate/ui/route"
	"delegate/cmd/delegate/ui/usage"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// usualPort is tried first, so that bookmarks keep working.
const usualPort = 7341

// maxRequest has room for the largest task, escaped.
const maxRequest = 2 * contracts.MaxTaskBytes

// Routes lists all that the page may ask for.
func Routes(service *supervisor.Service) []route.Route {
	return slices.Concat(board.Routes(service), review.Routes(service), live.Routes(service), editor.Routes(service), usage.Routes(service))
}

// Server listens, and answers once Serve is called.
type Server struct {
	service  *supervisor.Service
	listener net.Listener
	guard    *guard
	handler  http.Handler
	// changing is shared by the requests that act. Serve takes it for good, so that none begins as the process ends.
	changing sync.RWMutex
}

// Listen takes the port, or with none the usual one if that is free.
func Listen(service *supervisor.Service, port *int) (*Server, error) {
	files, err := builtPage()
	if err != nil {
		return nil, err
	}
	s := &Server{service: service}
	if s.listener, err = listen(port); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	s.guard = newGuard(s.listener.Addr().String())
	for _, r := range Routes(service) {
		mux.Handle("POST /api/"+r.Name, s.answer(r))
	}
	mux.Handle("GET /", files)
	s.handler = s.guard.around(mux)
	return s, nil
}

func listen(port *int) (net.Listener, error) {
	at := func(port int) (net.Listener, error) { return net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)) }
	if port == nil {
		if listener, err := at(usualPort); err == nil {
			return listener, nil
		}
		return at(0)
	}
	listener, err := at(*port)
	if err != nil {
		return nil, contracts.Refusef("--port %d cannot be used (%v); give another, or 0 for any that is free", *port, errors.Unwrap(err))
	}
	return listener, nil
}

// Serve answers until ctx ends, and then lets the actions that are under way finish. It calls waiting if there are any.
func (s *Server) Serve(ctx context.Context, waiting func()) error {
	server := &http.Server{
		Handler: s.handler, ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	// The board is read while the browser starts, and what is wrong is told when it asks.
	go func() { _, _ = s.service.Offline().Todo(ctx, true) }()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	if s.changing.TryLock() {
		return server.Close()
	}
	waiting()
	return server.Shutdown(context.WithoutCancel(ctx))
}

func (s *Server) answer(r route.Route) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		ctx := req.Context()
		body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxRequest))
		if err != nil {
			fail(w, contracts.Refusef("the request is over %d MiB, or broke off; send less", maxRequest>>20))
			return
		}
		if r.Changes {
			s.changing.RLock()
			defer s.changing.RUnlock()
			ctx = context.WithoutCancel(ctx)
		}
		if body, err = r.Call(ctx, body); err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // The page has gone.
	}
}

// fail answers with what a command would have said.
func fail(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnprocessableEntity)
	_ = json.NewEncoder(w).Encode(route.Failure{Error: plaintext.Printable(err.Error()), ExitCode: contracts.ExitCode(err)})
}
