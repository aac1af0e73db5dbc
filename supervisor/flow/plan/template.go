package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"delegate/supervisor/options/document"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\?\{\{ *([A-Za-z_][A-Za-z0-9_-]*) *\}\}`)
})

func isVariable(name string) bool { return placeholder().FindString("{{"+name+"}}") == "{{"+name+"}}" }

// Literal returns the template that gives text.
func Literal(text string) string { return placeholder().ReplaceAllString(text, `\$0`) }

// maxFilledBytes bounds all of a plan's tasks after expansion.
const maxFilledBytes = 64 << 20

// fill replaces each {{name}} in text, once: a value is never read as a template.
// A backslash keeps one as it is. item is the for_each element, if any.
func (p *Checked) fill(at *document.Node, text string, item *string) (string, error) {
	var err error
	// An empty word or value takes time too.
	p.bytes += len(text) + 32*(1+strings.Count(text, "{{"))
	if strings.Contains(text, "{{") && p.bytes <= maxFilledBytes {
		text = placeholder().ReplaceAllStringFunc(text, func(match string) string {
			if literal, escaped := strings.CutPrefix(match, `\`); escaped {
				return literal
			}
			name := strings.Trim(match, "{} ")
			value, set := p.Plan.Vars[name]
			if name == "item" && item != nil {
				value, set = *item, true
			} else if name != "item" && p.inputs != nil {
				p.inputs[name] = true
				value, set = cmp.Or(value, name), true
			}
			if !set && p.literal {
				return match
			} else if !set && err == nil {
				err = at.Refusef("{{%s}} is not set; %s, or write \\{{%[1]s}} to keep it as text", name, howToSet(name))
			}
			p.bytes += len(value)
			if p.bytes > maxFilledBytes {
				return ""
			}
			return value
		})
	}
	if err != nil {
		return "", err
	}
	return text, p.count(at, 0)
}

// count adds to the size of the tasks, and refuses a plan that has grown too large.
func (p *Checked) count(at *document.Node, bytes int) error {
	p.bytes += bytes
	if p.bytes > maxFilledBytes {
		return at.Refusef("the plan's tasks come to over 64 MiB once filled in; put long material in a file and name it")
	}
	return nil
}

func howToSet(name string) string {
	switch name {
	case "task":
		return "give --task TEXT"
	case "against":
		return "give --against REF"
	case "item":
		return "give the task a for_each"
	}
	return "give --set " + name + "=VALUE"
}

// warnUnfilled points out a variable in a kind of text in which none is filled.
func (p *Checked) warnUnfilled(at *document.Node, kind string, texts ...string) {
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "{{") && placeholder().MatchString(text) }) {
		p.Warnings = append(p.Warnings, at.Where+": {{…}} is never filled in "+kind+", so it stays as it is written")
	}
}
