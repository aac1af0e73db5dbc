// Package logs turns a CLI's raw output into a capped log with secrets masked.
// contracts/logs.md is the normative description.
package logs

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"delegate/journal/environ"
)

// minSecret is the shortest value that is masked wherever it appears. Anything
// shorter would turn up in ordinary text by chance.
const minSecret = 6

// MaskVar lists, with commas between them, the variables that are secret whatever their names.
const MaskVar = "DELEGATE_MASK"

// Secrets returns the secret values in env, a list of NAME=value pairs: those
// of secret-looking variables and of those in MaskVar, and the password of a URL in any variable.
func Secrets(env []string) []string {
	var found, listed []string
	for _, pair := range env {
		if name, names := environ.Split(pair); environ.Name(name) == MaskVar {
			listed = append(listed, strings.Split(names, ",")...)
		}
	}
	for _, pair := range env {
		name, value := environ.Split(pair)
		value = strings.TrimSpace(value)
		candidates := urlPasswords(value)
		if environ.Named(name, listed...) || SecretVariable(name) && !isLocation(name, value) {
			candidates = append(candidates, value)
			if _, token, ok := strings.Cut(value, "Bearer "); ok {
				candidates = append(candidates, token)
			}
		}
		for _, c := range candidates {
			if distinctive(c) && !slices.Contains(found, c) {
				found = append(found, c)
			}
		}
	}
	return found
}

// SecretVariable reports whether a variable's name says that it holds a secret.
func SecretVariable(name string) bool {
	name = environ.Name(name)
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	if len(words) == 0 || name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	if slices.Contains(words, "webhook") || strings.HasSuffix(name, "_CUSTOM_HEADERS") {
		return true
	}
	switch words[len(words)-1] {
	case "file", "path", "dir", "home", "sock", "url", "uri", "endpoint", "host", "port", "id", "name", "user", "username",
		"type", "mode", "method", "provider", "backend", "store", "helper", "command", "cmd", "source", "header", "scope",
		"count", "limit", "budget", "max", "length", "size", "ttl", "timeout", "ms", "expiry", "expiration", "enabled":
		return false
	}
	if slices.Contains(words, "public") || slices.Contains(words, "publishable") {
		return false
	}
	return slices.ContainsFunc(words, func(w string) bool {
		w = strings.TrimRight(w, "0123456789")
		switch w {
		case "key", "keys", "pass", "pwd", "pat", "auth", "authorization", "cookie", "secrets", "creds", "jwt":
			return true
		}
		return endsInSecretWord(w)
	})
}

// endsInSecretWord takes a name in lower case.
func endsInSecretWord(name string) bool {
	return endsInAny(name, "token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "apikey")
}

func endsInAny(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

// isLocation tells a path to a secret from a secret. One base64 key in 64
// starts with a slash too, so a path must also be mostly lower case.
func isLocation(name, value string) bool {
	if strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") {
		return true
	}
	if len(filepath.VolumeName(value)) == len("C:") && filepath.IsAbs(value) {
		value = filepath.ToSlash(value[len("C:"):])
	}
	if !strings.HasPrefix(value, "/") || strings.Contains(strings.ToLower(name), "passw") && strings.Count(value, "/") == 1 {
		return false
	}
	upper := 0
	for _, c := range []byte(value) {
		if class[c]&upperCase != 0 {
			upper++
		}
	}
	return upper*6 < len(value) && !strings.ContainsAny(value, "+=") || strings.Contains(value, ".")
}

// distinctive reports whether masking value everywhere leaves ordinary text alone.
func distinctive(value string) bool {
	if len(value) < minSecret || slices.Contains(placeholders, strings.ToLower(value)) {
		return false
	}
	switch classesOf([]byte(value)) & (letter | digit) {
	case 0:
		return len(value) >= 8
	case digit:
		return len(value) >= 10
	case lowerCase, upperCase:
		return len(value) >= 8
	}
	return true
}

// The values that are no secret: after a name in a log, and in a variable.
var (
	switchWords  = []string{"true", "false", "null", "none", "nil", "undefined"}
	placeholders = []string{
		"undefined", "enabled", "disabled", "required", "optional", "default", "password", "secret",
		"postgres", "changeme", "example", "placeholder", "localhost", "keychain", "external",
	}
)

// urlPasswords returns each password in value's URLs, as written and decoded.
func urlPasswords(value string) []string {
	var found []string
	b := []byte(value)
	for at := 0; ; {
		i := strings.Index(value[at:], "://")
		if i < 0 {
			return found
		}
		at += i + len("://")
		if s := urlPassword(b, at); s.end > s.start {
			password := value[s.start:s.end]
			found = append(found, password)
			if plain, err := url.PathUnescape(password); err == nil {
				found = append(found, plain)
			}
		}
	}
}

// A spelling is one way in which a secret can stand within a line.
type spelling struct {
	text string
	// depth is how many times it has been JSON-escaped.
	depth int
}

// spellings lists every spelling of the secrets, once each. Masking works line
// by line, so each line of a secret is a secret too.
func spellings(secrets []string) []spelling {
	var all []spelling
	seen := map[string]bool{}
	add := func(text string, depth int) {
		if len(text) >= minSecret && !seen[text] && !strings.Contains(text, "\n") {
			seen[text] = true
			all = append(all, spelling{text, depth})
		}
	}
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		values := []string{secret}
		if strings.Contains(secret, "\n") {
			for line := range strings.Lines(secret) {
				line = strings.TrimSpace(line)
				if distinctive(line) && !strings.HasPrefix(line, "-----") {
					values = append(values, line)
				}
			}
		} else {
			values = append(values, url.QueryEscape(secret))
		}
		for _, value := range values {
			add(value, 0)
			if runEnd([]byte(value), 0, wordDash) == len(value) {
				continue
			}
			for _, style := range [...]escapeStyle{minimal, htmlSafe, asciiOnly, slashes} {
				once := escape(value, style)
				add(once, 1)
				// The outer layers are the CLI's own, and so all in one style.
				for _, outer := range [...]escapeStyle{minimal, htmlSafe} {
					twice := escape(once, outer)
					add(twice, 2)
					add(escape(twice, outer), 3)
				}
			}
		}
	}
	return all
}

// An escapeStyle is what a JSON encoder escapes beyond what it must.
type escapeStyle int

const (
	minimal   escapeStyle = iota // JavaScript, Rust
	htmlSafe                     // Go
	asciiOnly                    // Python
	slashes                      // PHP, which is also ASCII only
)

func escape(s string, style escapeStyle) string {
	var b strings.Builder
	for _, r := range s {
		switch short := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case short >= 0:
			b.WriteByte('\\')
			b.WriteByte(`"\bfnrt`[short])
		case r == '/' && style == slashes:
			b.WriteString(`\/`)
		case r < ' ', r > 0x7f && style >= asciiOnly, style == htmlSafe && strings.ContainsRune("<>&\u2028\u2029", r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
