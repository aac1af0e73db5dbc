package logs

import (
	"bytes"
	"slices"
	"strings"
)

// nameHints are the words that make a name worth a closer look.
var nameHints = [...]string{"token", "secret", "pass", "pwd", "key", "credential", "auth", "cookie"}

const (
	maxName   = 80
	maxQuoted = 8 << 10
)

// pair masks the value of the credential-like name around b[i], if one follows.
func (m *masker) pair(b []byte, i int) {
	end := runEnd(b[:min(len(b), i+maxName)], i, wordDash)
	j := end
	if q := skip(b, j, '\\'); at(b, q) == '"' || at(b, q) == '\'' {
		j = q + 1
	}
	sep := skip(b, j, ' ')
	value := sep + 1
	start := i
	switch c := at(b, sep); {
	case c == ':' && at(b, value) == '=':
		value++
	case c == '=' && at(b, value) != '=' && at(b, value) != '>', c == ':' && at(b, value) != ':':
	case sep == end+1 && j == end:
		value = sep
	default:
		return
	}
	for start > i-maxName && class[at(b, start-1)]&wordDash != 0 {
		start--
	}
	if start < i && at(b, start-1) == '\\' {
		start++
	}
	name := b[start:end]
	if value == sep && !hasPrefix(name, "--") || !secretName(name) {
		return
	}

	// NAME=value is an assignment whatever the value. With a colon or spaces it
	// may as well be code or prose, so a bare value must look like a credential.
	assignment := at(b, end) == '=' && at(b, value) != ' '
	s, quoted := valueAt(b, skip(b, value, ' '))
	for _, scheme := range [...]string{"bearer ", "basic ", "token "} {
		if hasPrefixFold(b[s.start:], scheme) && (!quoted || s.end-s.start > len(scheme)) {
			s.start += len(scheme)
			if !quoted {
				s.end = bareEnd(b, s.start)
			}
			assignment = assignment || s.end-s.start >= 12
			break
		}
	}
	if v := b[s.start:s.end]; !harmless(name, v) && (quoted || assignment || credentialLike(v)) {
		m.add(s)
	} else {
		m.noPairUntil = s.end - maxName
	}
}

func secretName(name []byte) bool {
	if last := name[len(name)-1] | 0x20; last == 's' && hasPrefixFold(name[max(0, len(name)-6):], "tokens") {
		return false
	}
	if classesOf(name)&lowerCase == 0 {
		return SecretVariable(string(name))
	}
	var buf [2 * maxName]byte
	folded := buf[:0]
	for _, c := range name {
		if class[c]&letter != 0 {
			folded = append(folded, c|0x20)
		}
	}
	s := string(folded)
	if endsInSecretWord(s) {
		return !strings.HasSuffix(s, "pagetoken")
	}
	return s == "auth" || bytes.HasSuffix(name, []byte("_pass")) || bytes.HasSuffix(name, []byte("_pwd")) ||
		endsInAny(s, "accesskey", "secretkey", "privatekey", "authkey", "signingkey", "encryptionkey", "masterkey",
			"accountkey", "licensekey", "secretkeybase", "authorization", "cookie")
}

// valueAt finds the value that starts at i, without its quotes.
func valueAt(b []byte, i int) (s span, quoted bool) {
	q := skip(b, i, '\\')
	quote := at(b, q)
	if quote != '"' && quote != '\'' {
		return span{i, bareEnd(b, i)}, false
	}
	start := q + 1
	if quote == '"' && followsString(at(b, start)) {
		return span{start, start}, false // that quote closed the string that holds the name
	}
	// Inside JSON strings a quote has 1, 3, 7… backslashes, by its depth.
	depth, slashes := q-i, 0
	for j := start; j < min(len(b), start+maxQuoted); j++ {
		if b[j] == '\\' {
			slashes++
			continue
		}
		if b[j] == quote && slashes%(2*depth+2) == depth {
			return span{start, j - depth}, true
		}
		// The end of the JSON string around the value also ends the search.
		if b[j] == '"' && (slashes%(depth+1) != depth || quote == '\'' && followsString(at(b, j+1))) {
			break
		}
		slashes = 0
	}
	return span{start, bareEnd(b, start)}, true
}

func followsString(c byte) bool { return c == ',' || c == ':' || c == '}' || c == ']' }

func bareEnd(b []byte, i int) int {
	start := i
	for ; i < len(b) && class[b[i]]&delimiter == 0; i++ {
		if b[i] == '&' || b[i] == ';' { // the next pair of a query string, perhaps
			if end := runEnd(b, i+1, wordDash); at(b, end) == '=' {
				break
			}
		}
	}
	for i > start && bytes.IndexByte([]byte(",;)}"), b[i-1]) >= 0 {
		i--
	}
	return i
}

// harmless reports whether v is a reference, a switch or a count.
func harmless(name, v []byte) bool {
	if len(v) == 0 || hasPrefix(v, Mask) || hasPrefix(v, "${") || hasPrefix(v, "$(") || hasPrefix(v, "{{") {
		return true
	}
	if v[0] == '$' && runEnd(v, 1, upperCase|underscore) == len(v) {
		return true
	}
	if runEnd(v, 0, digit) == len(v) {
		return len(v) < 4 || len(v) < 10 && bytes.Contains(bytes.ToLower(name), []byte("token"))
	}
	return slices.ContainsFunc(switchWords, func(w string) bool { return len(v) == len(w) && hasPrefixFold(v, w) })
}

func credentialLike(v []byte) bool {
	classes := classesOf(v)
	return len(v) >= minSecret && classes&digit != 0 && classes&letter != 0 && !bytes.ContainsAny(v, "([{<")
}
