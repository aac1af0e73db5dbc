package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// FuzzStdio holds that each line is either answered or passed on, and that the SDK reads all that is passed on.
func FuzzStdio(f *testing.F) {
	f.Add("\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\r\n\n[]\n" + `{"jsonrpc":"1","id":"a"}` + "\n{\"id\": 7")
	f.Add(`{"jsonrpc":"2.0","id":1,"error":{"code":1}}` + "\nnull\n" + `{"id":2,"params":{"id":3}}`)
	f.Fuzz(func(t *testing.T, stdin string) {
		var passed, answers bytes.Buffer
		_ = filter(bufio.NewReaderSize(strings.NewReader(stdin), 16), &passed, &answers)
		due := 0
		for line := range strings.Lines(stdin) {
			if strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) != "" {
				due++
			}
		}
		for line := range bytes.Lines(answers.Bytes()) {
			var answer struct{ Error struct{ Code int } }
			if due--; json.Unmarshal(line, &answer) != nil || answer.Error.Code == 0 {
				t.Fatalf("the client is sent %q", line)
			}
		}
		sdk, err := (&mcp.IOTransport{Reader: io.NopCloser(&passed), Writer: unread{}, MaxLineLength: -1}).Connect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer sdk.Close()
		for _, err = sdk.Read(t.Context()); err == nil; _, err = sdk.Read(t.Context()) {
			due--
		}
		if due != 0 || !errors.Is(err, io.EOF) {
			t.Fatalf("%d lines are unaccounted for, and the session ends with: %v", due, err)
		}
	})
}

type unread struct{ io.Writer }

func (unread) Close() error { return nil }
