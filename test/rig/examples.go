package rig

import (
	"bytes"
	"os"
	"regexp"
	"strings"
)

// Examples returns the text of a Markdown page's fenced blocks in one language. PAGE#HEADING keeps to the text
// between that heading and the next.
func (r *Rig) Examples(page, language string) (blocks []string) {
	r.T.Helper()
	path, heading, inPart := strings.Cut(page, "#")
	text, err := os.ReadFile(path)
	if err != nil {
		r.T.Fatal(err)
	}
	if inPart {
		_, text, _ = bytes.Cut(text, []byte("## "+heading+"\n"))
		text, _, _ = bytes.Cut(text, []byte("\n##"))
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
