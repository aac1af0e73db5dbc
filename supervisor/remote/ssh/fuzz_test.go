package ssh

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"delegate/journal/plaintext"
	"delegate/supervisor/options"
)

// words reads a command as a shell does, and fails unless it is one call of words that are only text.
func words(t *testing.T, command string) (all []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		t.Fatalf("%q is not one command: %v", command, err)
	}
	syntax.Walk(file.Stmts[0], func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.Stmt, *syntax.CallExpr:
		case *syntax.Word:
			all = append(all, "")
		case *syntax.SglQuoted:
			all[len(all)-1] += node.Value
		case *syntax.Lit:
			if strings.ContainsAny(node.Value, "*?[{") {
				t.Fatalf("%q has a pattern", command)
			}
			all[len(all)-1] += strings.NewReplacer(`\\`, `\`, `\`, "").Replace(node.Value)
		default:
			t.Fatalf("%q has a %T", command, node)
		}
		return true
	})
	return all
}

func FuzzCommandLine(f *testing.F) {
	f.Add("me@box", `~/it's $a \!/delegate`)
	f.Add("ssh://me@[::1]:22", `C:\Program Files\delegate.exe`)
	f.Fuzz(func(t *testing.T, host, binary string) {
		// The library reads only UTF-8, and drops a CR before a line break.
		if options.CheckHost(host) != nil || !utf8.ValidString(binary) || strings.ContainsAny(binary, "\x00\r") {
			t.Skip()
		}
		argv, err := Address{host, binary}.argv("__serve", time.Second)
		if err != nil {
			if !plaintext.HasDrive(binary) {
				t.Fatal(err)
			}
			return
		}
		if got := argv[len(argv)-2]; got != host || got[0] == '-' || strings.ContainsAny(got, " \n'\"`$;&|<>(){}\\") {
			t.Fatalf("ssh is given the host %q", got)
		}
		command := argv[len(argv)-1]
		if plaintext.HasDrive(binary) {
			if strings.ReplaceAll(command, `"`, "") != strings.ReplaceAll(binary, `\`, "/")+" __serve" || strings.ContainsAny(command, "$`%!\n") {
				t.Fatalf("Windows is given %q", command)
			}
			// What is outside the quotes.
			for pair := range slices.Chunk(strings.Split(strings.TrimSuffix(command, " __serve"), `"`), 2) {
				if pair[0] != "" && !plaintext.Alphanumeric(pair[0], "._-~/:") {
					t.Fatalf("Windows is given %q", command)
				}
			}
		} else if got := words(t, command); !slices.Equal(got, []string{binary, "__serve"}) {
			t.Fatalf("%q reads as %q", command, got)
		}
	})
}

func FuzzExplain(f *testing.F) {
	f.Add("banner\x1b[2J\r\nfish: Unknown command: delegate\ndelegate __serve\n")
	f.Fuzz(func(t *testing.T, stderr string) {
		s := &Stream{Address: Address{"box", "delegate"}, subcommand: "__serve", stderr: plaintext.Tail(stderr)}
		for _, code := range []int{1, 127, 255} {
			if cause := s.explain(false, code).Cause; strings.Contains(cause, "\n") || plaintext.Printable(cause) != cause || len(cause) > 2000 {
				t.Fatalf("the user is told %q", cause)
			}
		}
	})
}
