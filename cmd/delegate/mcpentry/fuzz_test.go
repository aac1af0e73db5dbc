package mcpentry

import (
	"bytes"
	"testing"
)

func FuzzCodexConfig(f *testing.F) {
	f.Add([]byte("# mine\r\nmodel = 'a'\r\n[mcp_servers.delegate] # ours\r\ncommand = \"old\" # was\r\nargs = [\r\n'mcp',\r\n]\r\n[b]\r\n"))
	f.Add([]byte("[model_providers.a]\nenv_key = '''\n[mcp_servers.delegate]'''"))
	f.Fuzz(func(t *testing.T, old []byte) {
		before, err := readCodexConfig(old)
		settings := []setting{{"command", `"new"`}, {"tool_timeout_sec", "9"}}
		edited := setInTable(old, settings)
		after, clash := readCodexConfig(edited)
		if err != nil || clash != nil {
			return // The file is then left as it is.
		}
		if ours := after.Servers.Delegate; ours.Command != "new" || ours.Timeout != 9 || len(after.Providers) != len(before.Providers) {
			t.Fatalf("%q reads as %+v", edited, after)
		}
		if again := setInTable(edited, settings); !bytes.Equal(again, edited) {
			t.Fatalf("%q became %q", edited, again)
		}
	})
}
