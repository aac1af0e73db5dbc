package plan

import (
	"time"

	"delegate/contracts"
	"delegate/status/schema"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

// optionFields has a field for each row of the table of options that has a plan
// key and that wanted accepts. They are read into to.
func (p *Checked) optionFields(to *contracts.Request, wanted func(*options.Option) bool) (fields []document.Field) {
	for _, o := range options.All() {
		if o.PlanKey() == "" || !wanted(o) {
			continue
		}
		usage := o.Help
		if o.Kind == options.JSON {
			usage += ", or inline"
		}
		fields = append(fields, document.NewField(o.PlanKey(), document.ShapeOf(o), usage, o.Syntax, func(n *document.Node) error {
			return n.Located(p.readOption(o, n, to))
		}))
	}
	return fields
}

func (p *Checked) readOption(o *options.Option, n *document.Node, to *contracts.Request) (err error) {
	switch {
	case o.Name == "argv" && n.Kind == document.Scalar:
		line := *n
		line.Text = placeholder().ReplaceAllString(n.Text, "{{$1}}")
		n = &line
	case o.Kind == options.JSON:
		// Its check is slow, so readSchema makes it once for each text.
		text, err := p.readSchema(n)
		if err != nil {
			return err
		}
		return o.Set(to, text)
	}
	return n.ReadOption(o, o.PlanKey(), to)
}

func (p *Checked) readSchema(n *document.Node) (text string, err error) {
	text, err = n.Schema(p.dir, p.readFile)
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
		return "", n.Refusef("the plan's schemas take over %v to read; simplify their patterns", maxSchemaTime)
	}
	return text, nil
}

// resolveFolders makes the folders of allow_write absolute, unless they are on another host.
func (p *Checked) resolveFolders(folders []string, host string) {
	for i := range folders {
		if host == "" {
			folders[i] = document.Path(p.dir, folders[i])
		}
	}
}
