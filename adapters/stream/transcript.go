package stream

import (
	"bytes"
	"cmp"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const ActivityChars = 80

// Transcriber makes a Harness.Transcribe from a reader of one CLI's records.
// Lines that are not records are shown as they are.
func Transcriber(read func(event Value, kind string) []contracts.Event) func([]byte) []contracts.Event {
	return func(line []byte) []contracts.Event {
		event, kind := Record(bytes.Clone(line))
		if kind == "" {
			return PlainLine(line)
		}
		return read(event, kind)
	}
}

func PlainLine(line []byte) []contracts.Event {
	return Say(contracts.EventText, strings.TrimRight(stripEscapes(string(line)), " \t\r"))
}

// Say is the event for a text, or none for an empty one.
func Say(kind contracts.EventKind, text string) []contracts.Event {
	if text == "" {
		return nil
	}
	return []contracts.Event{{Kind: kind, Text: text}}
}

// ToolCall is the event for a call. The CLIs name their tools and arguments in
// few enough ways for one reader.
func ToolCall(name string, id, args Value) contracts.Event {
	e := contracts.Event{Kind: contracts.EventTool, Tool: name, CallID: id.Str}
	path := FirstText(args, "file_path", "filePath", "path", "notebook_path", "dir_path")
	switch strings.ToLower(name) {
	case "write", "edit", "multiedit", "notebookedit", "create", "write_file", "replace":
		e.Kind = contracts.EventEdit
		if path != "" {
			e.Paths = []string{path}
		}
	case "apply_patch", "patch":
		e.Kind, e.Paths = contracts.EventEdit, patchedPaths(cmp.Or(args.Str, FirstText(args, "patchText", "input", "patch")))
	default:
		e.Text = cmp.Or(FirstText(args, "command", "pattern", "query", "url"), path, FirstText(args, "description", "prompt"))
		if e.Text == "" && len(args.Raw) > len("null") {
			e.Text = plaintext.OneLine(args.Raw, MessageChars)
		}
	}
	return e
}

func ToolResult(name string, id Value, ok bool, text string) contracts.Event {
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
	return plaintext.OneLine(words, ActivityChars)
}
