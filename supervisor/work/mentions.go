package work

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/options/config"
	"delegate/supervisor/work/markdown"
)

// part is what a text asks of one agent.
type part struct{ agent, text string }

// splitMentions cuts a text before each mention but the first, which also gets whatever precedes it.
func splitMentions(text string, c *config.Config) (parts []part, err error) {
	if !strings.Contains(text, "@") {
		return nil, nil
	}
	kinds, start := markdown.Kinds(text), 0
	for at, r := range text {
		if r != '@' || kinds[at] != markdown.Prose && kinds[at] < markdown.Heading {
			continue
		}
		agent := agentNamed(mentionAt(text, at), c)
		if agent == "" {
			continue
		}
		if len(parts) > 0 {
			parts[len(parts)-1].text = strings.TrimSpace(text[start:at])
			start = at
		}
		parts = append(parts, part{agent, strings.TrimSpace(text[start:])})
	}
	for _, p := range parts {
		if len(strings.Fields(p.text)) == 1 {
			return nil, contracts.Refusef("@%s is given nothing to do; say what after the name, or race agents with -a A -a B", p.agent)
		}
	}
	return parts, nil
}

// mentionAt returns the word after the @ at an offset, if the two stand alone, as they do not in an address or in @types/node.
func mentionAt(text string, at int) string {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	if at > 0 && !unicode.IsSpace(before) {
		return ""
	}
	// No name is that long, and a text may be one long word.
	word := text[at+1 : min(len(text), at+200)]
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	return strings.TrimRight(word, ",:;.!?")
}

// agentNamed returns the usual spelling of a configured agent's or an agent CLI's name, and nothing for any other word.
func agentNamed(word string, c *config.Config) string {
	if _, named := c.Agents[word]; named {
		return word
	}
	if h, known := adapters.Lookup(word); known && h.Binary != "" {
		return h.Name
	}
	return ""
}
