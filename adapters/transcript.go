package adapters

import (
	"bytes"
	"cmp"
	"strings"

	"delegate/contracts"
)

const activityChars = 80

// transcriber makes a Harness.Transcribe from a reader of one CLI's records.
// Lines that are not records are shown as they are.
func transcriber(read func(event value, kind string) []contracts.Event) func([]byte) []contracts.Event {
	return func(line []byte) []contracts.Event {
		if event, kind := record(line); kind != nil {
			return read(event, string(kind))
		}
		return plainLine(line)
	}
}

func plainLine(line []byte) []contracts.Event {
	return say(contracts.EventText, string(bytes.TrimRight(stripEscapes(line), " \t\r")))
}

// say is the event for a text, or none for an empty one.
func say(kind contracts.EventKind, text string) []contracts.Event {
	if text == "" {
		return nil
	}
	return []contracts.Event{{Kind: kind, Text: text}}
}

// toolCall is the event for a call. The CLIs name their tools and arguments in
// few enough ways for one reader.
func toolCall(name string, id, args value) contracts.Event {
	e := contracts.Event{Kind: contracts.EventTool, Tool: name, CallID: id.text()}
	path := firstText(args, "file_path", "filePath", "path", "notebook_path", "dir_path")
	switch strings.ToLower(name) {
	case "write", "edit", "multiedit", "notebookedit", "create", "write_file", "replace":
		e.Kind = contracts.EventEdit
		if path != "" {
			e.Paths = []string{path}
		}
	case "apply_patch", "patch":
		e.Kind, e.Paths = contracts.EventEdit, patchedPaths(cmp.Or(args.text(), firstText(args, "patchText", "input", "patch")))
	default:
		e.Text = cmp.Or(firstText(args, "command", "pattern", "query", "url"), path, firstText(args, "description", "prompt"))
		if e.Text == "" && len(args) > len("null") {
			e.Text = oneLine(string(args), messageChars)
		}
	}
	return e
}

func toolResult(name string, id value, ok bool, text string) contracts.Event {
	return contracts.Event{Kind: contracts.EventToolResult, Tool: name, CallID: id.text(), OK: &ok, Text: text}
}

func firstText(object value, keys ...string) string {
	for _, key := range keys {
		if text := object.get(key).text(); text != "" {
			return text
		}
	}
	return ""
}

// contentText reads a string, or a list of blocks with text in them.
func contentText(content value) string {
	text := content.appendText(nil)
	for block := range content.items {
		text = block.get("text").appendText(text)
	}
	return string(text)
}

func patchedPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		if head, path, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(head, "*** ") {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return paths
}

// describe puts what the agent does in a few words.
func describe(e contracts.Event) string {
	words := ""
	switch e.Kind {
	case contracts.EventMessage:
		words = e.Text
	case contracts.EventDelta:
		// Its text may be a piece of a secret, which nothing would recognise.
		words = "answering"
	case contracts.EventThinking:
		words = "thinking"
	case contracts.EventTool:
		words = strings.TrimSuffix(e.Tool+": "+e.Text, ": ")
	case contracts.EventEdit:
		words = "editing " + strings.Join(e.Paths, ", ")
	}
	return oneLine(words, activityChars)
}
