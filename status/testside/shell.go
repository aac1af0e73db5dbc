package testside

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Root stands for the repository's absolute path in a check. It is deep, so that the repositories beside it are under top too.
const (
	top  = "/.repository"
	Root = top + "/.1/.2/.3/.4/.5/.6/.7/.8"
)

const (
	// maxScript bounds the parser's recursion, and maxValue a variable or a path that keeps growing.
	maxScript = 100 << 10
	maxValue  = 1000
)

// place is where a command stands.
type place struct {
	dir string
	// self is the script's own file, if it has one.
	self  string
	depth int
	// byName is true where a program may as well be the code under test: inside a
	// script, or when its output is looked at. It then counts only if it looks like a check.
	byName bool
}

// join gives the path from the repository's root.
func (at place) join(word string) string {
	if strings.HasPrefix(word, top) {
		file, _ := filepath.Rel(Root, word) // Both are absolute.
		return file
	}
	return path.Join(at.dir, word)
}

// session reads a script as a shell would, as far as it takes to find the files that it names.
type session struct {
	*reach
	at     place
	values map[string]string
}

// shell follows each command of a script, up to the first that cannot be parsed.
func (r *reach) shell(script string, at place) {
	script = script[:min(len(script), maxScript)]
	if !r.spend(len(script)) {
		return
	}
	self := path.Join(Root, at.self)
	s := session{r, at, map[string]string{"0": self, "BASH_SOURCE": self, "PWD": path.Join(Root, at.dir)}}
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
		if err != nil {
			continue // The parser stops by itself.
		}
		syntax.Walk(statement, s.visit)
	}
}

// apart follows statements whose cd does not outlast them. watched says that their output is looked at.
func (s session) apart(watched bool, statements ...*syntax.Stmt) {
	s.at.byName = s.at.byName || watched
	for _, statement := range statements {
		syntax.Walk(statement, s.visit)
	}
}

func (s *session) visit(node syntax.Node) (descend bool) {
	switch n := node.(type) {
	case *syntax.CmdSubst:
		s.apart(true, n.Stmts...)
	case *syntax.ProcSubst:
		s.apart(true, n.Stmts...)
	case *syntax.Subshell:
		s.apart(false, n.Stmts...)
	case *syntax.BinaryCmd:
		if n.Op != syntax.Pipe && n.Op != syntax.PipeAll {
			return true
		}
		s.apart(!isPager(n.Y), n.X)
		s.apart(false, n.Y)
	default:
		s.note(node)
		return true
	}
	return false
}

func (s *session) note(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.FuncDecl:
		s.judges = s.judges || n.Name != nil && strings.HasPrefix(n.Name.Value, "assert")
	case *syntax.Assign:
		if n.Name != nil && n.Value != nil {
			s.values[n.Name.Value] = s.literal(n.Value)
		}
	case *syntax.WordIter:
		if len(n.Items) > 0 {
			s.values[n.Name.Value] = s.literal(n.Items[0])
		}
	case *syntax.Stmt:
		words, here := s.words(n), s.at
		here.byName = here.byName || slices.ContainsFunc(n.Redirs, savesOutput)
		if len(words) > 1 && (words[0] == "cd" || words[0] == "pushd") {
			if dir := s.at.join(words[len(words)-1]); len(dir) <= maxValue {
				s.at.dir = dir
			}
			return
		}
		for _, redirect := range n.Redirs {
			if redirect.Op == syntax.RdrIn && len(words) > 0 {
				words = append(words, s.literal(redirect.Word))
			}
		}
		s.command(words, here)
	}
}

func isPager(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && listed("tee tail head cat", call.Args[0].Lit())
}

func savesOutput(r *syntax.Redirect) bool {
	return r.Op == syntax.RdrOut && r.N == nil && r.Word.Lit() != "/dev/null" && !strings.HasSuffix(r.Word.Lit(), ".log")
}

// words is empty unless the statement is a simple command.
func (s *session) words(statement *syntax.Stmt) (words []string) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			words = append(words, s.literal(arg))
		}
	}
	return words
}

// literal expands a word. What cannot be known is taken to be empty.
func (s *session) literal(word *syntax.Word) (text string) {
	if !s.spend(0) {
		return ""
	}
	// The library panics on some expansions, such as an assignment.
	defer func() { _ = recover() }()
	text, _ = expand.Literal(&expand.Config{
		Env:       expand.FuncEnviron(s.value),
		CmdSubst:  s.output,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}, word)
	if !s.spend(len(text)) {
		return ""
	}
	return text
}

func (s *session) value(name string) string {
	if value := s.values[name]; len(value) <= maxValue && s.spend(len(value)) {
		return value
	}
	return ""
}

// output knows the substitutions by which scripts find their way about.
func (s *session) output(w io.Writer, substitution *syntax.CmdSubst) error {
	if len(substitution.Stmts) == 0 {
		return nil
	}
	first := substitution.Stmts[0]
	if list, ok := first.Cmd.(*syntax.BinaryCmd); ok { // cd DIR && pwd
		first = list.X
	}
	words := s.words(first)
	if len(words) == 0 {
		return nil
	}
	var text string
	switch last := words[len(words)-1]; {
	case words[0] == "dirname":
		text = path.Dir(last)
	case words[0] == "pwd":
		text = path.Join(Root, s.at.dir)
	case listed("cd realpath readlink", words[0]):
		text = path.Join(Root, s.at.join(last))
	case last == "--show-toplevel":
		text = Root
	}
	_, err := io.WriteString(w, text)
	return err
}
