package bridge

import "encoding/json"

// protocolVersion is the stable one. In the draft after it, a prompt's reply no longer ends the turn.
const protocolVersion = 1

const methodNotFound = -32601

// message is a JSON-RPC message that we send. Those that we receive are read with gjson.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *wireError      `json:"error,omitempty"`
}

type wireError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// params has the parameters of all our requests.
type params struct {
	ProtocolVersion int `json:"protocolVersion,omitempty"`
	// We offer no files and no terminal, so an agent uses its own tools.
	Capabilities *struct{}   `json:"clientCapabilities,omitempty"`
	Client       *clientInfo `json:"clientInfo,omitempty"`
	Session      string      `json:"sessionId,omitempty"`
	Cwd          string      `json:"cwd,omitempty"`
	Dirs         []string    `json:"additionalDirectories,omitempty"`
	MCPServers   []struct{}  `json:"mcpServers,omitzero"`
	Prompt       []textBlock `json:"prompt,omitempty"`
	ModelID      string      `json:"modelId,omitempty"`
	ConfigID     string      `json:"configId,omitempty"`
	Value        string      `json:"value,omitempty"`
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type permissionReply struct {
	Outcome permissionOutcome `json:"outcome"`
}

type permissionOutcome struct {
	Outcome string `json:"outcome"`
	Option  string `json:"optionId,omitempty"`
}
