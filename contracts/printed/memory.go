package printed

import (
	"delegate/contracts"
	"delegate/contracts/memo"
)

// Memory is some of a memory's notes and entries: those that a command found, added or forgot.
type Memory struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Notes are oldest first, and Entries newest first.
	Notes   []memo.Note  `json:"notes"`
	Entries []memo.Entry `json:"entries"`
	// More is true if a limit left older entries out.
	More bool `json:"more"`
	// Text is the data that a run would be sent now. Only `memory show NAME` has it.
	Text string `json:"text,omitempty"`
}

// ListedMemory is one element of `memory list --json`.
type ListedMemory struct {
	Name      string         `json:"name"`
	Dir       string         `json:"dir"`
	Notes     int            `json:"notes"`
	Entries   int            `json:"entries"`
	ChangedAt contracts.Time `json:"changed_at"`
}
