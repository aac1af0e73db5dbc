package adapters

import (
	"bytes"
	"cmp"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const activityChars = 80

// transcriber makes a Harness.Transcribe from a reader of one CLI's records.
// Lines that are not records are shown as they are.
func transcriber(read func(event value, kind string) []contracts.Event) func([]byte) []contracts.Event {
	return func(line []byte) []contracts.Event {
		event, kind := record(bytes.Clone(line))
		if kind == "" {
			return plainLine(line)
		}
		return read(event, kind)
	}
}

func plainLine(line []byte) []contracts.Event {
	return say(contracts.EventText, strings.TrimRight(stripEscapes(string(line)), " \t\r"))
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
	e := contracts.Event{Kind: contracts.EventTool, Tool: name, CallID: id.Str}
	path := firstText(args, "file_path", "filePath", "path", "notebook_path", "dir_path")
	switch strings.ToLower(name) {
	case "write", "edit", "multiedit", "notebookedit", "create", "write_file", "replace":
		e.Kind = contracts.EventEdit
		if path != "" {
			e.Paths = []string{path}
		}
	case "apply_patch", "patch":
		e.Kind, e.Paths = contracts.EventEdit, patchedPaths(cmp.Or(args.Str, firstText(args, "patchText", "input", "patch")))
	default:
		e.Text = cmp.Or(firstText(args, "command", "pattern", "query", "url"), path, firstText(args, "description", "prompt"))
		if e.Text == "" && len(args.Raw) > len("null") {
			e.Text = plaintext.OneLine(args.Raw, messageChars)
		}
	}
	return e
}

func toolResult(name string, id value, ok bool, text string) contracts.Event {
	return contracts.Event{Kind: contracts.EventToolResult, Tool: name, CallID: id.Str, OK: &ok, Text: text}
}

func patchedPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		head, path, ok := strings.Cut(line, " File: ")
		if ok && strings.HasPrefix(head, "*** ") {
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
	return plaintext.OneLine(words, activityChars)
}
