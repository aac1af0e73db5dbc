package printed

import "delegate/contracts"

// NoticeSchema versions a Notice.
const NoticeSchema = "delegate-task.notice.v1"

// NoticeEvent is what a notice tells of.
type NoticeEvent string

// The events.
const (
	NoticeItem     NoticeEvent = "item"
	NoticeGate     NoticeEvent = "gate"
	NoticeQuestion NoticeEvent = "question"
	NoticeFlow     NoticeEvent = "flow"
)

// Notice is the JSON that a flow's notify command gets on stdin.
type Notice struct {
	Schema string      `json:"schema"`
	Event  NoticeEvent `json:"event"`
	// State is ready, landed, empty, needs_you or failed.
	State contracts.ItemState `json:"state"`
	// Message is one line for people, with no control characters.
	Message string `json:"message"`
	// ID names the item, gate, question or flow.
	ID     string `json:"id"`
	FlowID string `json:"flow_id"`
	// ItemIDs has every item that it tells of, and RunID the attempt if there is just one.
	ItemIDs []string       `json:"item_ids"`
	RunID   *string        `json:"run_id"`
	Reason  *string        `json:"reason"`
	Cwd     string         `json:"cwd"`
	At      contracts.Time `json:"at"`
}
