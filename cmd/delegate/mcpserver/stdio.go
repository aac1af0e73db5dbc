package mcpserver

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// maxLine holds the longest task, also from a client that escapes all but ASCII.
const maxLine = 64 << 20

const notJSON = "stdin is not JSON-RPC, one message to a line; " +
	"an MCP client is to start this command, as after `delegate mcp install claude`"

// stdio is the SDK's transport behind a filter that answers a bad line with an
// error. The SDK alone would end the session.
func stdio(ctx context.Context) mcp.Transport {
	messages, passed := io.Pipe()
	// A signal then ends the calls as a client that has gone does.
	context.AfterFunc(ctx, func() { passed.Close() })
	// A read of stdin cannot be broken off. An os.File keeps the writes of the SDK and of the filter apart.
	go func() { passed.CloseWithError(filter(bufio.NewReaderSize(os.Stdin, 64<<10), passed, os.Stdout)) }()
	return &mcp.IOTransport{Reader: messages, Writer: os.Stdout, MaxLineLength: -1}
}

func filter(in *bufio.Reader, passed, client io.Writer) error {
	var good, bad bool
	for {
		line, tooLong, readErr := readLine(in)
		var err error
		// PowerShell and .NET may begin with a byte-order mark.
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) > 0 {
			if fault := check(line, tooLong); fault != nil {
				bad = true
				err = refuse(client, line, fault)
			} else {
				good = true
				_, err = passed.Write(append(line, '\n'))
			}
		}
		if errors.Is(readErr, io.EOF) && bad && !good {
			return contracts.Refusef("%s", notJSON)
		} else if err != nil || readErr != nil {
			return cmp.Or(err, readErr)
		}
	}
}

// readLine keeps of too long a line its two ends, where clients put the id.
func readLine(in *bufio.Reader) (line []byte, tooLong bool, err error) {
	const end = 1 << 10
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if len(line) > maxLine {
			line, tooLong = append(line[:end], line[len(line)-end:]...), true
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

// check says what is wrong with a line, or returns nil.
func check(line []byte, tooLong bool) *jsonrpc.Error {
	invalid := func(why string) *jsonrpc.Error { return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: why} }
	switch {
	case tooLong:
		return invalid("the request is over 64 MiB; put the material in a file and name that file in the task")
	case !json.Valid(line): // This also bounds its depth.
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: notJSON}
	case line[0] == '[':
		return invalid("MCP has no batches; send one message to a line")
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return invalid(plaintext.OneLine(err.Error(), 300))
	}
	return nil
}

// refuse answers a bad line under its id, if that can be found, so that its sender need not wait.
func refuse(client io.Writer, line []byte, why *jsonrpc.Error) error {
	id := json.RawMessage(gjson.GetBytes(line, "id").Raw)
	if last := regexp.MustCompile(`"id": ?(\d+|"[^"]*")}\s*$`).FindSubmatch(line[max(0, len(line)-256):]); last != nil {
		id = last[1]
	}
	if kind := gjson.ParseBytes(id).Type; !json.Valid(id) || kind != gjson.Number && kind != gjson.String {
		id = nil
	}
	data, err := json.Marshal(struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   *jsonrpc.Error  `json:"error"`
	}{"2.0", id, why})
	if err == nil {
		_, err = client.Write(append(data, '\n'))
	}
	return err
}
