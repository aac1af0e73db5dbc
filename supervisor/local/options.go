package local

import (
	"strings"

	"delegate/adapters"
	"delegate/contracts"
)

// checkTask returns the task, which only exec may lack.
func checkTask(req *contracts.Request, h *adapters.Harness) (string, error) {
	task := contracts.Value(req.Task)
	switch {
	case req.Task == nil && h.TakesCommand:
		return "", nil
	case req.Task == nil:
		return "", contracts.Refusef("there is no task; give --task TEXT or --task-file FILE")
	case len(task) > contracts.MaxTaskBytes:
		return "", contracts.Refusef("the task is over 16 MiB; put the material in a file and name that file in the task")
	case strings.ContainsRune(task, 0):
		return "", contracts.Refusef("the task holds a NUL byte; give plain text")
	case strings.TrimSpace(task) == "":
		return "", contracts.Refusef("the task is empty; say what the agent is to do")
	}
	return strings.ToValidUTF8(task, "\uFFFD"), nil
}
