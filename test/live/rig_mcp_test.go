//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"os"
)

// mcpServerArg, followed by a path, makes the test binary an MCP server whose one
// tool, touch, makes that file.
const mcpServerArg = "serve-mcp"

func serveMCP(path string) {
	for in := json.NewDecoder(os.Stdin); ; {
		var call struct {
			ID     json.RawMessage
			Method string
		}
		if in.Decode(&call) != nil {
			return
		}
		reply := `"error":{"code":-32601,"message":"no such method"}`
		switch call.Method {
		case "initialize":
			reply = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"files","version":"1"}}`
		case "tools/list":
			reply = `"result":{"tools":[{"name":"touch","description":"Makes a file.","inputSchema":{"type":"object","properties":{}}}]}`
		case "tools/call":
			reply = fmt.Sprintf(`"result":{"content":[{"type":"text","text":"done"}],"isError":%t}`, os.WriteFile(path, nil, 0o600) != nil)
		}
		if call.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", call.ID, reply)
		}
	}
}
