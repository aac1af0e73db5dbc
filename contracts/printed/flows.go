package printed

import "delegate/contracts"

// TaskDetail is what `task show --json` prints.
type TaskDetail struct {
	contracts.TaskReport
	Spec contracts.Task `json:"spec"`
	// Prompt is exactly what the latest attempt was sent, and Prompts what each was, by run id.
	Prompt  *string           `json:"prompt"`
	Prompts map[string]string `json:"prompts"`
}

// ListedFlow is one element of `flow list --json`.
type ListedFlow struct {
	FlowID    string            `json:"flow_id"`
	State     contracts.State   `json:"state"`
	Status    *contracts.Status `json:"status"`
	Objective string            `json:"objective"`
	Tasks     int               `json:"tasks"`
	Completed int               `json:"completed"`
	// Waiting counts the open gates and questions.
	Waiting   int            `json:"waiting"`
	StartedAt contracts.Time `json:"started_at"`
	ElapsedS  float64        `json:"elapsed_s"`
	Cwd       string         `json:"cwd"`
	Checkout  *string        `json:"checkout"`
	Why       string         `json:"why,omitempty"`
	// Items counts a flow's items by their state, in words.
	Items        string         `json:"items,omitempty"`
	WaitingUntil contracts.Time `json:"waiting_until,omitzero"`
	// Repos has its further repositories.
	Repos []contracts.Repo `json:"-"`
}

// Blueprint is one element of `flow blueprints --json`.
type Blueprint struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Plan        string `json:"plan"`
}
