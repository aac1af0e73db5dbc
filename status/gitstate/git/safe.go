package git

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe reports whether n can be read and written here as a file of a work tree, and as nothing else.
func (n Name) Safe() bool { return n.Contained() && n.Unfit() == "" }

// Contained reports whether n stays inside a work tree and out of every .git, also
// on file systems that fold case or ignore some characters.
func (n Name) Contained() bool {
	for part := range strings.SplitSeq(string(n), "/") {
		if part == "" || part == "." || part == ".." || strings.ContainsRune(part, 0) {
			return false
		}
		part = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToLower(r)
		}, part)
		for piece := range strings.SplitSeq(part, `\`) {
			piece, _, _ = strings.Cut(piece, ":")
			if piece = strings.TrimRight(piece, ". "); piece == ".git" || piece == "git~1" {
				return false
			}
		}
	}
	return true
}

// Unfit says why no file can have that name on this system, or is "".
func (n Name) Unfit() string {
	if !windowsNames {
		return ""
	}
	return n.UnfitForWindows()
}

// UnfitForWindows says why Windows would take n for a device, a stream or another file, or for none, or is "".
func (n Name) UnfitForWindows() string {
	if !utf8.ValidString(string(n)) {
		return "Windows allows no name that is not Unicode"
	}
	if i := strings.IndexFunc(string(n), func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*\`, r) }); i >= 0 {
		return "Windows allows no " + Printable("'"+string(n[i])+"'") + " in a name"
	}
	for part := range strings.SplitSeq(string(n), "/") {
		stem, _, _ := strings.Cut(part, ".")
		if stem = strings.ToUpper(strings.TrimRight(stem, " ")); isDevice(stem) {
			return "Windows keeps the name " + stem + " for a device"
		}
		if part != "." && part != ".." && strings.TrimRight(part, ". ") != part {
			return "Windows drops a dot or a space at the end of a name"
		}
	}
	return ""
}

func isDevice(stem string) bool {
	if strings.HasPrefix(stem, "COM") || strings.HasPrefix(stem, "LPT") {
		return utf8.RuneCountInString(stem) == 4 && strings.ContainsAny(stem[3:], "123456789¹²³")
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem)
}

// FitsCommand reports whether the paths are few and short enough for a command line, which on Windows ends at 32,767 characters.
func FitsCommand(paths []string) bool {
	size := 0
	for _, path := range paths {
		size += len(path) + len(`"" `)
	}
	return len(paths) <= 200 && size <= 24_000
}
