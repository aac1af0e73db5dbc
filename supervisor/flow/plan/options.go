package plan

import (
	"path/filepath"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/status/schema"
	"delegate/supervisor/options"
)

// optionFields has a field for each row of the table of options that has a plan
// key and that wanted accepts. They are read into to.
func (p *Checked) optionFields(to *contracts.Request, wanted func(*options.Option) bool) (fields []field) {
	for _, o := range options.All() {
		if o.PlanKey() == "" || !wanted(o) {
			continue
		}
		usage := o.Help
		if o.Kind == options.JSON {
			usage += ", or inline"
		}
		fields = append(fields, field{Key{o.PlanKey(), shapeOf(o), usage}, o.Syntax, func(n *node) error {
			return n.located(p.readOption(o, n, to))
		}})
	}
	return fields
}

func shapeOf(o *options.Option) Shape {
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

func (p *Checked) readOption(o *options.Option, n *node, to *contracts.Request) (err error) {
	key := o.PlanKey()
	var texts []string
	switch {
	case key == "harness":
		to.Harness, err = n.harness(key)
	case key == "host" && n.kind == scalarNode && n.text == "":
		// An unset variable in a script must not come to mean this machine.
		err = options.CheckHost(n.text)
	case key == "argv":
		to.Argv, err = n.argv()
	case o.Kind == options.JSON:
		// Its check is slow, so readSchema makes it once for each text.
		text, err := p.readSchema(n)
		if err != nil {
			return err
		}
		return o.Set(to, text)
	case o.Kind == options.List:
		texts, err = n.list(key, o.Syntax)
		o.SetList(to, texts)
	default:
		err = n.setOne(o, to)
	}
	if err != nil {
		return err
	}
	return o.Check(to, key)
}

// setOne reads a single value, in a plan's spelling, as its flag would take it.
func (n *node) setOne(o *options.Option, to *contracts.Request) error {
	key := o.PlanKey()
	text, err := n.scalar(key, o.Syntax)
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
		return n.wrong(key, "use true or false")
	}
	return n.wrong(key, "give a time above 0, such as 90, 90s, 30m or 2h")
}

// argv takes one string for a command line, as long as it needs no shell to read it.
func (n *node) argv() ([]string, error) {
	words, err := n.list("argv", options.Words)
	if err != nil || n.kind == listNode {
		return words, err
	}
	line := placeholder().ReplaceAllString(n.text, "{{$1}}")
	if strings.ContainsAny(line, "'\"`|&;<>$*?\\()") {
		return nil, n.refusef("argv is one string with shell syntax, and no shell reads it; " +
			"write a list of words, such as [sh, -c, \"…\"]")
	}
	return strings.Fields(line), nil
}

func (p *Checked) readSchema(n *node) (text string, err error) {
	switch {
	case n.kind != scalarNode:
		text = n.json()
	case strings.HasPrefix(strings.TrimSpace(n.text), "{"):
		text = n.text
	default:
		text, err = readFile(p.path(n.text), "output_schema")
	}
	if err != nil || p.schemas[text] {
		return text, err
	}
	began := time.Now()
	if err := schema.Check([]byte(text)); err != nil {
		return "", err
	}
	p.schemas[text] = true
	p.schemaTime += time.Since(began)
	if p.schemaTime > maxSchemaTime {
		return "", n.refusef("the plan's schemas take over %v to read; simplify their patterns", maxSchemaTime)
	}
	return text, nil
}

// path resolves a name in the plan against the plan's own folder.
func (p *Checked) path(name string) string {
	if !filepath.IsAbs(name) {
		name, _ = filepath.Abs(filepath.Join(p.dir, name))
	}
	return name
}

// resolveFolders applies path to the folders of allow_write, unless they are on another host.
func (p *Checked) resolveFolders(folders []string, host string) {
	for i := range folders {
		if host == "" {
			folders[i] = p.path(folders[i])
		}
	}
}
