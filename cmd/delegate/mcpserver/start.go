package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
)

// readOnlyArguments are all that `start` takes under --sandbox-only.
func readOnlyArguments() (names []string) {
	for _, o := range options.All() {
		if o.ReadOnly {
			names = append(names, o.Name)
		}
	}
	return names
}

// callStart tells `space: false`, which overrides the config, from no word of it.
func (s *server) callStart(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
	var req contracts.Request
	if err := json.Unmarshal(arguments, &req); err != nil {
		return nil, contracts.Refusef("the arguments cannot be read: %v", err)
	}
	if gjson.GetBytes(arguments, "space").Type == gjson.False {
		req.Cleared = []string{"space"}
	}
	return s.start(ctx, req)
}

func (s *server) start(ctx context.Context, req contracts.Request) (_ json.RawMessage, err error) {
	if req.Task, err = taskOf(req.Task, req.TaskFile); err != nil {
		return nil, err
	}
	req.TaskFile = nil
	if err := options.FoldOpposites(&req); err != nil {
		return nil, err
	}
	if req.OutputSchema, err = readSchema(req.OutputSchema); err != nil {
		return nil, err
	}
	for _, id := range []*string{&req.Resume, &req.RetryOf, &req.Flow} {
		if *id != "" {
			if *id, err = s.service.Resolve(*id, false); err != nil {
				return nil, err
			}
		}
	}
	start := s.service.Start
	if s.SandboxOnly {
		start = s.service.StartReadOnly
	}
	// A cancelled call must not leave a run half started.
	started, err := start(context.WithoutCancel(ctx), req)
	return reply(usual, started, err)
}

// taskOf returns the task that is given, or else the one in a file.
func taskOf(task, file *string) (*string, error) {
	if contracts.Value(file) == "" {
		return task, nil
	} else if task != nil {
		return nil, contracts.Refusef("task and task_file both give the task; drop one")
	}
	text, err := readText("task_file", *file, contracts.MaxTaskBytes)
	return &text, err
}

// readSchema takes a schema itself, or as the flag does the name of its file.
func readSchema(given json.RawMessage) (json.RawMessage, error) {
	var text string
	if json.Unmarshal(given, &text) != nil {
		return given, nil
	} else if text == "" || strings.HasPrefix(strings.TrimSpace(text), "{") {
		return json.RawMessage(text), nil
	}
	text, err := readText("output_schema", text, 1<<20)
	return json.RawMessage(text + "\n"), err
}

// readText reads a regular file; stdin is the protocol's.
func readText(argument, path string, limit int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", contracts.Refusef("%s %q cannot be read: %v; check the path", argument, path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return "", contracts.Refusef("%s %q is not a regular file; give the text itself", argument, path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return plaintext.ReadText(f, limit, argument+" "+path)
}

func (s *server) flowStart(ctx context.Context, req contracts.FlowRequest) (json.RawMessage, error) {
	if req.Plan != "" {
		if _, err := readText("plan", req.Plan, 1<<20); err != nil {
			return nil, err
		}
	}
	start := s.service.StartFlow
	if s.SandboxOnly {
		start = s.service.StartReadOnlyFlow
	}
	started, rehearsal, err := start(context.WithoutCancel(ctx), req)
	if rehearsal != nil {
		return reply(usual, rehearsal, err)
	}
	return reply(usual, started, err)
}
