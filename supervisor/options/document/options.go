package document

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
)

// ShapeOf is the shape of an option's flag.
func ShapeOf(o *options.Option) Shape {
	switch {
	case o.Kind == options.Switch:
		return Switch
	case o.Syntax == options.Names:
		return Names
	case o.Kind == options.List:
		return Many
	}
	return One
}

// ReadOption reads and checks the value of an option, which the file calls key. A schema is read by Schema.
func (n *Node) ReadOption(o *options.Option, key string, to *contracts.Request) (err error) {
	var texts []string
	switch {
	case key == "harness":
		to.Harness, err = n.harness(key)
	case key == "host":
		if texts, err = n.List(key, o.Syntax); err == nil {
			to.On = strings.Join(texts, ",")
			// An unset variable in a script must not come to mean this machine.
			err = options.CheckHosts(to.On)
		}
	case o.Kind == options.List && o.Syntax == options.Words:
		texts, err = n.words(key)
		o.SetList(to, texts)
	case o.Kind == options.List:
		texts, err = n.List(key, o.Syntax)
		o.SetList(to, texts)
	default:
		err = n.setOne(o, key, to)
	}
	if err != nil {
		return err
	}
	return o.Check(to, key)
}

// setOne reads a single value, in a file's spelling, as its flag would take it.
func (n *Node) setOne(o *options.Option, key string, to *contracts.Request) error {
	text, err := n.Scalar(key, o.Syntax)
	switch {
	case err != nil:
		return err
	case o.Kind == options.Switch:
		text = switchWords[strings.ToLower(text)]
	case o.Kind == options.Time:
		text = strings.ReplaceAll(text, "_", "")
	}
	if o.Set(to, text) == nil {
		return nil
	} else if o.Kind == options.Switch {
		return n.Wrong(key, "use true or false")
	}
	return n.Wrong(key, "give a time above 0, such as 90, 90s, 30m or 2h")
}

// words takes one string for a command line, as long as it needs no shell to read it.
func (n *Node) words(key string) ([]string, error) {
	words, err := n.List(key, options.Words)
	if err != nil || n.Kind == List {
		return words, err
	}
	if strings.ContainsAny(n.Text, "'\"`|&;<>$*?\\()") {
		return nil, n.Refusef("%s is one string with shell syntax, and no shell reads it; "+
			"write a list of words, such as [sh, -c, \"…\"]", key)
	}
	return strings.Fields(n.Text), nil
}

// harness reads a CLI's name, and returns its usual spelling.
func (n *Node) harness(key string) (string, error) {
	names, err := n.List(key, options.Names)
	if err != nil {
		return "", err
	} else if len(names) != 1 {
		return "", n.Refusef("%s names one CLI; race several with `candidates`", key)
	}
	h, err := options.FindHarness(names[0])
	if err != nil {
		return "", n.Located(err)
	}
	return h.Name, nil
}

// Schema returns the text of a JSON Schema that is written here, or in a file whose name starts from dir.
func (n *Node) Schema(dir string, read func(path, what string) (string, error)) (string, error) {
	switch {
	case n.Kind != Scalar:
		return n.JSON(), nil
	case strings.HasPrefix(strings.TrimSpace(n.Text), "{"):
		return n.Text, nil
	}
	return read(Path(dir, n.Text), "output_schema")
}

// Path resolves a name in a file against that file's folder.
func Path(dir, name string) string {
	if !filepath.IsAbs(name) {
		name, _ = filepath.Abs(filepath.Join(dir, name))
	}
	return name
}

// ResolveRepos makes the values of `repos` absolute. As for any program, .. is the parent of the folder that dir really is.
func ResolveRepos(dir string, repos []string) {
	for i, repo := range repos {
		repos[i] = Path(disk.RealPath(dir), ExpandHome(repo))
	}
}

// ExpandHome does for a leading ~ what a shell would.
func ExpandHome(text string) string {
	if home, _ := os.UserHomeDir(); home != "" && (text == "~" || strings.HasPrefix(filepath.ToSlash(text), "~/")) {
		return home + text[1:]
	}
	return text
}

// ReadFile reads the text of a document. what names it in an error.
func ReadFile(path, what string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", contracts.Refusef("%s %q cannot be read: %v; check the path", what, path, errors.Unwrap(err))
	}
	defer f.Close()
	text, err := plaintext.ReadText(f, MaxBytes, what+" "+path)
	if err != nil {
		return "", contracts.Refusef("%v", err)
	}
	return text, nil
}
