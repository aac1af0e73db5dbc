package git

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"delegate/journal/plaintext"
)

// Name is a path as git spells it, with slashes on every system. It survives JSON whatever its bytes.
type Name string

// MarshalText quotes a name that is not UTF-8, or that would read as quoted.
func (n Name) MarshalText() ([]byte, error) {
	if !utf8.ValidString(string(n)) || strings.HasPrefix(string(n), `"`) {
		return []byte(QuoteC(string(n))), nil
	}
	return []byte(n), nil
}

// UnmarshalText undoes MarshalText.
func (n *Name) UnmarshalText(text []byte) (err error) {
	s := string(text)
	if strings.HasPrefix(s, `"`) {
		s, err = strconv.Unquote(s)
	}
	*n = Name(s)
	return err
}

// Reported is the name as results show it: quoted as git does, if it is not UTF-8.
func (n Name) Reported() string {
	if utf8.ValidString(string(n)) {
		return string(n)
	}
	return QuoteC(string(n))
}

// Under reports whether n is dir or lies below it. Everything is under "". Both may also be real paths.
func (n Name) Under(dir Name) bool {
	return dir == "" || strings.HasPrefix(string(n), string(dir)) &&
		(len(n) == len(dir) || os.IsPathSeparator(n[len(dir)]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// NameOf is the reverse of From. It is "." for root itself, and absolute for a path on another drive.
func NameOf(root, path string) Name {
	if rel, err := filepath.Rel(root, path); err == nil {
		path = rel
	}
	return Name(filepath.ToSlash(path))
}

// Parents yields the folders above n, outermost first.
func (n Name) Parents() iter.Seq[Name] {
	return func(yield func(Name) bool) {
		for i := range len(n) {
			if n[i] == '/' && !yield(n[:i]) {
				return
			}
		}
	}
}

// Folded is equal for names that differ only in case.
func (n Name) Folded() Name { return Name(strings.ToLower(strings.ToUpper(string(n)))) }

// Clashes returns, sorted, those of the files whose place a disk that ignores case would give to another of all,
// or to a folder of one, and those others.
func Clashes(files, all []Name) (clashing []Name) {
	asFile, asFolder := map[Name][]Name{}, map[Name][]Name{}
	for _, n := range all {
		asFile[n.Folded()] = append(asFile[n.Folded()], n)
		for parent := range n.Parents() {
			asFolder[parent.Folded()] = []Name{parent}
		}
	}
	for _, n := range files {
		others := slices.Concat(asFile[n.Folded()], asFolder[n.Folded()])
		for parent := range n.Parents() {
			others = append(others, asFile[parent.Folded()]...)
		}
		if others = slices.DeleteFunc(others, n.Under); len(others) > 0 {
			clashing = append(append(clashing, n), others...)
		}
	}
	slices.Sort(clashing)
	return slices.Compact(clashing)
}

// Report spells names as results show them, sorted. It never returns nil.
func Report(names []Name) []string {
	out := make([]string, len(names))
	for i, n := range names {
		out[i] = n.Reported()
	}
	slices.Sort(out)
	return slices.Compact(out)
}

// Some spells the first few names for a sentence.
func Some(names ...Name) string { return plaintext.Some(Report(names)) }

// ParseNames is the reverse of Report.
func ParseNames(reported []string) []Name {
	names := make([]Name, len(reported))
	for i, path := range reported {
		if names[i].UnmarshalText([]byte(path)) != nil {
			names[i] = Name(path)
		}
	}
	return names
}

// QuoteC writes s in git's C style, which strconv.Unquote reads too.
func QuoteC(s string) string { return quoteBytes(s, true) }

func quoteBytes(s string, high bool) string {
	out := []byte{'"'}
	for _, c := range []byte(s) {
		switch i := strings.IndexByte("\a\b\t\n\v\f\r\"\\", c); {
		case i >= 0:
			out = append(out, '\\', `abtnvfr"\`[i])
		case c < ' ' || c == 0x7f || high && c > 0x7f:
			out = fmt.Appendf(out, `\%03o`, c)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}

// Quoted spells a path as `git -c core.quotePath=false status --porcelain` does, unless a terminal would obey that.
func Quoted(n Name) string {
	s := string(n)
	needsQuotes := strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r == 0x7f || r == '"' || r == '\\' })
	shown := s
	if needsQuotes {
		shown = quoteBytes(s, false)
	}
	if plaintext.Printable(shown) != shown {
		return QuoteC(s)
	}
	return shown
}

// Printable makes text that holds paths fit for a sentence.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, s)
}

// Sum returns the SHA-256 of data in hexadecimal.
func Sum[T ~string | ~[]byte](data T) string {
	sum := sha256.Sum256([]byte(data))
	return hex.EncodeToString(sum[:])
}
