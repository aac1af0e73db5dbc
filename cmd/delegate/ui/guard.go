package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

// policy lets the page load nothing but our own files, and turn no text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// keyHeader carries the key.
const keyHeader = "X-Delegate-Key"

// guard decides who may enter.
type guard struct {
	address string
	// token is in the printed address. ticket is in the one that the browser is started with, where
	// other users can read it, so it works once.
	token, ticket string
	ticketUsed    atomic.Bool
	// A browser sends the cookie to every port of loopback, so the page also keeps a key, which only its own origin can read.
	cookie, key string
}

func newGuard(address string) *guard {
	return &guard{address: address, token: rand.Text(), ticket: rand.Text(), cookie: rand.Text(), key: rand.Text()}
}

// URL is the address to print.
func (s *Server) URL() string { return s.guard.url(s.guard.token) }

// OneTimeURL is the address to start a browser with.
func (s *Server) OneTimeURL() string { return s.guard.url(s.guard.ticket) }

func (g *guard) url(token string) string { return "http://" + g.address + "/?token=" + token }

func (g *guard) port() string {
	_, port, _ := net.SplitHostPort(g.address)
	return port
}

func (g *guard) cookieName() string { return "delegate-" + g.port() }

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (g *guard) around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		cookie, err := req.Cookie(g.cookieName())
		reads := req.Method == http.MethodGet || req.Method == http.MethodHead
		switch {
		case req.Host != g.address && req.Host != "localhost:"+g.port():
			http.Error(w, "This is not delegate's address. A tunnel must use the same port at both ends.", http.StatusForbidden)
		case req.Method == http.MethodGet && req.URL.Query().Has("token"):
			g.trade(w, req)
		case err != nil || !same(cookie.Value, g.cookie), !reads && !same(req.Header.Get(keyHeader), g.key):
			http.Error(w, "Open the address that `delegate ui` printed, with its token.", http.StatusUnauthorized)
		case !reads && req.Header.Get("Origin") != "http://"+req.Host:
			http.Error(w, "Only delegate's own page may ask for this.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, req)
		}
	})
}

// trade gives the cookie and the key for a token, and takes that out of the address.
func (g *guard) trade(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	token := query.Get("token")
	if !same(token, g.token) && (!same(token, g.ticket) || g.ticketUsed.Swap(true)) {
		http.Error(w, "This token is wrong or out of date. Open the address that `delegate ui` printed.", http.StatusUnauthorized)
		return
	}
	query.Del("token")
	// Two slashes would name another host.
	next := url.URL{Path: "/" + strings.TrimLeft(req.URL.Path, `/\`), RawQuery: query.Encode(), Fragment: "key=" + g.key}
	http.SetCookie(w, &http.Cookie{Name: g.cookieName(), Value: g.cookie, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
	w.Header().Set("Location", next.String())
	w.WriteHeader(http.StatusSeeOther)
}
