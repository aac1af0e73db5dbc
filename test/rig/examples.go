package rig

import (
	"os"
	"regexp"
)

// Examples returns the text of a Markdown page's fenced blocks in one language.
func (r *Rig) Examples(page, language string) (blocks []string) {
	r.T.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		r.T.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		blocks = append(blocks, string(block[1]))
	}
	if len(blocks) == 0 {
		r.T.Fatalf("%s has no %s example", page, language)
	}
	return blocks
}

// Shell runs a script in the repository, up to its first command that fails.
func (r *Rig) Shell(script string) Output {
	r.T.Helper()
	return r.Exec(r.program("sh", []string{"-euxc", script}))
}
