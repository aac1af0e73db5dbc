package contracts

// The types of message. A sender may choose only among the first three.
const (
	MailStatus     = "status"
	MailEscalation = "escalation"
	MailHeartbeat  = "heartbeat"
	MailQuestion   = "question"
	MailReply      = "reply"
	MailWorkerDone = "worker_done"
	MailGate       = "gate"
)

// Coordinator is the address of whoever drives a flow.
const Coordinator = "coordinator"

// MaxBodyBytes bounds a message's body.
const MaxBodyBytes = 256 << 10

// Message is one piece of a flow's mail.
type Message struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// From is a task's name, or the coordinator. To is the address as it was given.
	From    string `json:"from"`
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
	SentAt  Time   `json:"sent_at"`
	// Task and RunID name the attempt that a message is from or about.
	Task  string `json:"task,omitempty"`
	RunID string `json:"run_id,omitempty"`
	// Options are the answers that a question or a gate takes.
	Options []string `json:"options,omitempty"`
	ReplyTo string   `json:"reply_to,omitempty"`
	GateID  string   `json:"gate_id,omitempty"`
	*WorkerDone
}

// WorkerDone is what a worker_done message takes from its run's result.
type WorkerDone struct {
	// Outcome is "succeeded" or "failed".
	Outcome string   `json:"outcome"`
	Reason  *string  `json:"reason"`
	Summary string   `json:"summary"`
	Paths   []string `json:"paths"`
}

// Delivery is what `inbox` prints. Its id is null when nothing was consumed.
type Delivery struct {
	DeliveryID *string   `json:"delivery_id"`
	Messages   []Message `json:"messages"`
	// FlowEnded tells a loop that no more will come.
	FlowEnded bool `json:"flow_ended"`
}

// Sent is what `send` and `reply` print.
type Sent struct {
	ID         string   `json:"id"`
	FlowID     string   `json:"flow_id"`
	Recipients []string `json:"recipients"`
}

// Asked is what `ask` prints. Answer is null while the question is open.
type Asked struct {
	MessageID string  `json:"message_id"`
	Answer    *string `json:"answer"`
}

// MailStep names what a line of a flow's mail journal, or of a run's outbox, records.
type MailStep string

// The steps of mail.
const (
	MailPosted    MailStep = "posted"
	MailDelivered MailStep = "delivered"
	MailAcked     MailStep = "acked"
	// MailRead takes messages out of a box without a delivery, as a prompt does.
	MailRead  MailStep = "read"
	MailReset MailStep = "reset"
	// MailRejected stands for a line of an outbox that was not fit to take in.
	MailRejected MailStep = "rejected"
)

// MailEntry is one line of mail.jsonl.
type MailEntry struct {
	Step    MailStep `json:"state"`
	Message *Message `json:"message,omitempty"`
	// Recipients are the boxes that a posted message goes to.
	Recipients []string `json:"recipients,omitempty"`
	// Box is the coordinator or a task, and IDs are messages in it.
	Box      string   `json:"box,omitempty"`
	Delivery string   `json:"delivery_id,omitempty"`
	IDs      []string `json:"ids,omitempty"`
	// Prompt is the run into whose prompt the messages went.
	Prompt string `json:"prompt,omitempty"`
	// Outbox is the run whose outbox the line was taken from, up to the offset Upto.
	Outbox string `json:"outbox,omitempty"`
	Upto   int64  `json:"upto,omitempty"`
}
