package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"delegate/cmd/delegate/cli"
)

// spell returns the text of a sum of strings, with %s for what is not a literal.
func spell(e ast.Node) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.BinaryExpr:
		return spell(e.X) + spell(e.Y)
	}
	return "%s"
}

// unknownIn returns the commands that a text suggests and that do not exist, or lack a flag that it gives them.
func unknownIn(text string) (unknown []string) {
	for _, use := range regexp.MustCompile("(?:`|&& )delegate ([a-z][^`|]*)").FindAllStringSubmatch(text, -1) {
		words := strings.Fields(use[1])
		cmd, rest, err := commands().Find(words)
		if err != nil {
			// Its second word may be filled in later.
			if len(words) > 1 && !strings.HasPrefix(words[1], "%") || !strings.Contains(err.Error(), "takes one of") {
				unknown = append(unknown, use[1])
			}
			continue
		}
		flags, _ := cmd.Bind()
		for _, word := range rest {
			if word == "--" {
				break
			} else if name, _, _ := strings.Cut(word, "="); strings.HasPrefix(name, "-") && cli.FlagNamed(flags, name) == nil {
				unknown = append(unknown, cmd.Name+" "+name)
			}
		}
	}
	return unknown
}

func TestEveryCommandAndFlagThatAMessageSuggestsExists(t *testing.T) {
	if got := unknownIn("`delegate flow redo %s`, `delegate wait %s --force` or `delegate wait %s --any`"); len(got) != 2 {
		t.Fatalf("found %q in a bad message", got)
	}
	var known []string
	for _, cmd := range commands() {
		flags, _ := cmd.Bind()
		known = append(known, cli.FlagNames(flags)...)
	}
	advised, seen := regexp.MustCompile(`\b(?:add|drop|give|use|with|without|raise|try|or|and) (--[a-z][a-z-]*[a-z])`), 0
	inspect := func(path string, n ast.Node) bool {
		if _, literal := n.(*ast.BasicLit); !literal {
			if sum, ok := n.(*ast.BinaryExpr); !ok || sum.Op != token.ADD {
				return true
			}
		}
		text := spell(n)
		unknown := unknownIn(text)
		for _, flag := range advised.FindAllStringSubmatch(strings.ReplaceAll(text, "`git add ", "`"), -1) {
			// Adapters speak of their CLIs' flags too.
			if seen++; !slices.Contains(known, flag[1]) && !strings.Contains(path, "adapters") {
				unknown = append(unknown, flag[1])
			}
		}
		if len(unknown) > 0 {
			t.Errorf("%s suggests %q, in %q", path, unknown, text)
		}
		return false
	}
	for _, folder := range []string{"cmd", "supervisor", "status", "adapters", "journal", "contracts"} {
		err := filepath.WalkDir("../../"+folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, func(n ast.Node) bool { return inspect(path, n) })
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if seen == 0 {
		t.Error("no message was found")
	}
}
