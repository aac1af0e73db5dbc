package worktree

import (
	"cmp"
	"path/filepath"
	"strings"
	"unicode"

	"delegate/status/gitstate/git"
)

const maxSlug = 32

// Label names the folder of the worktrees of the repository with this common git folder.
func Label(commonDir string) string {
	words := Slug(filepath.Base(strings.TrimSuffix(commonDir, string(filepath.Separator)+".git")))
	return words[:min(len(words), labelLetters)] + "-" + git.Sum(commonDir)[:labelDigits]
}

// Slug makes a few lower-case ASCII words of the start of text.
func Slug(text string) string {
	separates := func(c rune) bool { return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	words := strings.FieldsFunc(strings.ToLower(text[:min(len(text), 1024)]), separates)
	s := strings.Join(words, "-")
	if len(s) > maxSlug {
		s = s[:maxSlug+1]
		if strings.Contains(s, "-") {
			return s[:strings.LastIndexByte(s, '-')]
		}
		return s[:maxSlug]
	}
	return cmp.Or(s, "task")
}
