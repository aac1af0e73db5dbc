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
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// maxLine holds the longest task, also from a client that escapes all but ASCII.
const maxLine = 64 << 20

const notJSON = "stdin is not JSON-RPC, one message to a line; an MCP client is to start this command, as after `claude mcp add delegate -- delegate mcp`"

// stdio is MCP's transport, except that a bad line gets an error. The SDK's own ends the session.
type stdio struct {
	messages chan jsonrpc.Message
	// ended is why messages was closed.
	ended  error
	closed chan struct{}
	close  sync.Once
	// mu keeps the lines of stdout whole.
	mu sync.Mutex
}

func (s *stdio) Connect(ctx context.Context) (mcp.Connection, error) {
	s.messages, s.closed = make(chan jsonrpc.Message), make(chan struct{})
	// A signal then ends the calls as a client that has gone does.
	context.AfterFunc(ctx, func() { _ = s.Close() })
	// A read of stdin cannot be broken off.
	go func() {
		s.ended = s.listen(bufio.NewReaderSize(os.Stdin, 64<<10))
		close(s.messages)
	}()
	return s, nil
}

func (s *stdio) listen(in *bufio.Reader) error {
	var good, bad bool
	for {
		line, tooLong, err := readLine(in)
		if len(bytes.TrimSpace(line)) > 0 {
			if message, refusal := decode(line, tooLong); refusal == nil {
				good = true
				select {
				case s.messages <- message:
				case <-s.closed:
				}
			} else {
				bad, err = true, cmp.Or(s.refuse(line, refusal), err)
			}
		}
		if errors.Is(err, io.EOF) && bad && !good {
			return contracts.Refusef("%s", notJSON)
		} else if err != nil {
			return err
		}
	}
}

// readLine keeps of too long a line its two ends, where clients put the id.
func readLine(in *bufio.Reader) (line []byte, tooLong bool, err error) {
	const end = 1 << 10
	for {
		part, err := in.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxLine {
			line, tooLong = append(line[:end], line[len(line)-end:]...), true
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

func decode(line []byte, tooLong bool) (jsonrpc.Message, *jsonrpc.Error) {
	invalid := func(why string) *jsonrpc.Error { return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: why} }
	switch {
	case tooLong:
		return nil, invalid("the request is over 64 MiB; put the material in a file and name that file in the task")
	case !json.Valid(line): // This also bounds its depth.
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: notJSON}
	case bytes.TrimSpace(line)[0] == '[':
		return nil, invalid("MCP has no batches; send one message to a line")
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		return nil, invalid(plaintext.OneLine(err.Error(), 300))
	}
	return message, nil
}

// refuse answers a bad line under its id, if that can be found, so that its sender need not wait.
func (s *stdio) refuse(line []byte, why *jsonrpc.Error) error {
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
	if err != nil {
		return err
	}
	return s.writeLine(data)
}

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, open := <-s.messages:
		if !open {
			return nil, s.ended
		}
		return message, nil
	case <-s.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return s.writeLine(data)
}

func (s *stdio) writeLine(data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := os.Stdout.Write(append(data, '\n'))
	return err
}

func (s *stdio) Close() error {
	s.close.Do(func() { close(s.closed) })
	return nil
}

func (*stdio) SessionID() string { return "" }
