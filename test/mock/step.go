// Package mock is a scripted model server. It speaks enough of four providers'
// protocols to drive the real agent CLIs, and counts the tokens it serves.
package mock

// A Step is the model's reply to one call.
type Step struct {
	text string
	// tool gives the call for a CLI, as each names its tools differently.
	tool   func(cli string) toolCall
	status int
	// header and body replace those of the usual failure.
	header map[string]string
	body   string
	cut    bool
	hang   bool
	decide func(Request) Step
}

type toolCall struct {
	name string
	args any
}

// Args are a tool's arguments, where all of them are strings.
type Args = map[string]string

// Say ends the turn with text.
func Say(text string) Step { return Step{text: text} }

// Report ends the turn with a result block.
func Report(status, summary, files string) Step { return Say(Block(status, summary, files)) }

// Block is the text of a result block.
func Block(status, summary, files string) string {
	return "<<<DELEGATION_RESULT>>>\nstatus: " + status + "\nsummary: " + summary + "\nfiles_changed: " + files + "\n<<<END_DELEGATION_RESULT>>>"
}

// CutOff says text and stops at the output limit. As a last step it repeats.
func CutOff(text string) Step { return Step{text: text, cut: true} }

// HTTPError fails the call. As a last step it repeats, for the CLI's retries.
func HTTPError(status int) Step { return Step{status: status} }

// Refuse is HTTPError with a provider's own headers and JSON.
func Refuse(status int, header map[string]string, body string) Step {
	return Step{status: status, header: header, body: body}
}

// Hang never answers. As a last step it repeats.
func Hang() Step { return Step{hang: true} }

// Decide picks the step once the request is known, such as from a tool's result.
func Decide(pick func(Request) Step) Step { return Step{decide: pick} }

// Saying adds a remark to a tool call.
func (s Step) Saying(text string) Step {
	s.text = text
	return s
}

// Call calls a tool by the CLI's own name for it. args is sent as JSON.
func Call(name string, args any) Step {
	return Step{tool: func(string) toolCall { return toolCall{name, args} }}
}

func perCLI(calls map[string]toolCall) Step {
	return Step{tool: func(cli string) toolCall { return calls[cli] }}
}

// WriteFile makes a new file of whole lines with the CLI's file tool. path is absolute.
func WriteFile(path, content string) Step {
	return perCLI(map[string]toolCall{
		"claude":   {"Write", Args{"file_path": path, "content": content}},
		"codex":    {"apply_patch", addFilePatch(path, content)},
		"opencode": {"write", Args{"filePath": path, "content": content}},
		"gemini":   {"write_file", Args{"file_path": path, "content": content}},
		"qwen":     {"write_file", Args{"file_path": path, "content": content}},
		"copilot":  {"create", Args{"path": path, "file_text": content}},
		"pi":       {"write", Args{"path": path, "content": content}},
	})
}

// ReadFile reads a file with the CLI's file tool. Codex has only its shell.
func ReadFile(path string) Step {
	return perCLI(map[string]toolCall{
		"claude":   {"Read", Args{"file_path": path}},
		"codex":    {"exec_command", Args{"cmd": "cat '" + path + "'"}},
		"opencode": {"read", Args{"filePath": path}},
		"gemini":   {"read_file", Args{"file_path": path}},
		"qwen":     {"read_file", Args{"file_path": path}},
		"copilot":  {"view", Args{"path": path}},
		"pi":       {"read", Args{"path": path}},
	})
}

// Shell runs a command with the CLI's shell tool.
func Shell(command string) Step {
	described := Args{"command": command, "description": "Run a command"}
	return perCLI(map[string]toolCall{
		"claude":   {"Bash", Args{"command": command}},
		"codex":    {"exec_command", Args{"cmd": command}},
		"opencode": {"bash", described},
		"gemini":   {"run_shell_command", Args{"command": command}},
		"qwen":     {"run_shell_command", Args{"command": command}},
		"copilot":  {"bash", described},
		"pi":       {"bash", Args{"command": command}},
	})
}

// MCP calls a tool of an MCP server that the CLI has been given.
func MCP(server, tool string, args any) Step {
	return perCLI(map[string]toolCall{
		"claude":   {"mcp__" + server + "__" + tool, args},
		"codex":    {"mcp__" + server + "__" + tool, args},
		"opencode": {server + "_" + tool, args},
		"gemini":   {"mcp_" + server + "_" + tool, args},
		"copilot":  {server + "-" + tool, args},
		"pi":       {"mcp__" + server + "__" + tool, args},
	})
}
