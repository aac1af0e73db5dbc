package stream

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"delegate/contracts"
)

const MessageChars = 1000

// A Fault is a CLI's account of something that went wrong.
type Fault struct {
	Text string
	// Code is the CLI's name for the error, and Status the HTTP status behind it.
	Code   string
	Status int64
	// Kind is set where the event leaves no doubt. Otherwise the rest decides.
	Kind contracts.FailureKind
	// Cap is likewise set where the event names a spending cap.
	Cap bool `json:",omitempty"`
	// At is when it was reported and Resets when its limit ends, in Unix milliseconds, where the event has a field for that.
	At, Resets int64 `json:",omitempty"`
	// Sleep is a long wait that the CLI has announced, in milliseconds.
	Sleep int64 `json:",omitempty"`
}

func NewFault(text, code string, status int64) Fault {
	return Fault{Text: OneLine(text, MessageChars), Code: OneLine(code, MaxNameLen), Status: status}
}

// Stopped is the fault for a stop that no error caused.
func Stopped(text string) Fault {
	return Fault{Text: OneLine(text, MessageChars), Kind: contracts.FailOther}
}

const LengthStop = "the answer was cut off at the model's output limit"

// A symptom gives a kind of failure by its statuses or its words.
type symptom struct {
	kind     contracts.FailureKind
	statuses []int64
	words    *regexp.Regexp
}

// The first match wins, so a 429 that speaks of a spent quota is not a rate limit.
var symptoms = sync.OnceValue(func() []symptom {
	words := func(pattern string) *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) }
	return []symptom{
		{contracts.FailAuth, []int64{401}, nil},
		// These borrow the words of a quota, or the status of a rate limit.
		{contracts.FailAuth, nil, words(`invalid_grant|(oauth|token) refresh failed|plan, upgrade to|usage.not.included`)},
		{contracts.FailRateLimit, nil, words(`not your usage limit|hit (your|the) rate limit|per.?min(ute)?\b|retry in [\d.]+m?s\b`)},
		{contracts.FailServer, nil, words(`\bat capacity|no capacity|capacity.exhausted|overloaded`)},
		{contracts.FailModel, nil, words(`long.context.credits|credits required for|model requires a newer`)},
		{contracts.FailQuota, []int64{402}, words(`usage.limit|insufficient.(quota|credit|balance|funds)|quota.?exceeded|` +
			`exceeded your.{0,20} quota|exhausted your|daily quota|terminalquota|\bno quota|^quota\b|credit balance|` +
			`out of (usage )?(credits|extra usage)|billing.error|hit your.{0,20} limit|(daily|weekly|monthly|hour).{0,6} limit|` +
			`quota.exhausted|free usage exceeded|user.global.rate.limited`)},
		{contracts.FailContext, []int64{413}, words(`context.?(length|window|overflow|limit|size)|(prompt|input).(is.)?too.(long|large)|` +
			`maximum (context|prompt length)|token count.{0,30} exceeds|max.prompt.tokens|reduce the length of the messages`)},
		{contracts.FailRateLimit, []int64{429}, words(`rate.?limit|too many requests|resource.exhausted`)},
		{contracts.FailAuth, []int64{403}, words(`authenticat|unauthori[sz]ed|autherror|auth method|not logged in|/login|` +
			`(log|sign) ?in again|authorization is required|api.?key|credentials|token.{0,20} (expired|revoked|refreshed)`)},
		{contracts.FailModel, nil, words(`model.?not.?(found|supported|available)|(unknown|invalid|unsupported|no such) model|` +
			`\bmodel\b.{0,80}(not found|not exist|not supported|not available)|issue with the selected model|` +
			`requires a local model provider`)},
		{contracts.FailUsage, nil, words(`(unknown|unexpected|unrecognized) (option|argument|flag)|invalid value|\busage: |` +
			`no (conversation|session|rollout|previous session)|session not found|invalid session|session id.{0,50} already|` +
			`session found in different|requires a valid session|no (prompt|input) provided|must (be provided|provide a message)|` +
			`trusted directory|requires --`)},
		{contracts.FailModel, []int64{404}, nil},
		{contracts.FailServer, []int64{500, 502, 503, 504, 529}, nil},
		{contracts.FailNetwork, []int64{408}, words(`\bE(CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN|NETUNREACH|HOSTUNREACH)\b|` +
			`connection.?(error|failed|refused|reset|closed|lost)|(unable to|cannot|could not|failed to) connect|network|` +
			`fetch failed|socket|error sending request|timed out|stream (disconnected|ended|closed)|(error: |^)terminated|` +
			`certificate`)},
		{contracts.FailServer, nil, words(`server.?error|high demand|service unavailable|bad gateway|empty response|` +
			`no response was returned`)},
	}
})

var statusInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|(?:status|error|http|code|rejected)\W{1,4})([45]\d\d)\b`)
})

var capWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)spend(ing)?.(cap|limit)|billing.hard.limit|max(imum)?.budget|budget.(has been |was )?exceeded|` +
		`exceeded.{0,20} budget`)
})

// capped reports whether a limit that somebody set on the cost was reached.
func (f Fault) capped() bool {
	return f.Cap || capWords().MatchString(f.Text) || capWords().MatchString(f.Code)
}

func (f Fault) Classify() contracts.FailureKind {
	if f.Kind != "" {
		return f.Kind
	}
	if f.capped() {
		return contracts.FailQuota
	}
	m := statusInText().FindStringSubmatch(f.Text)
	if m != nil && f.Status == 0 {
		f.Status, _ = strconv.ParseInt(m[1], 10, 64)
	}
	for _, s := range symptoms() {
		if slices.Contains(s.statuses, f.Status) || s.words != nil && (s.words.MatchString(f.Text) || s.words.MatchString(f.Code)) {
			return s.kind
		}
	}
	if f.Status >= 500 {
		return contracts.FailServer
	}
	return contracts.FailOther
}

// explain gives the message and the kind. Servers word a refused key in many
// ways, so the message is made to name authentication.
func (f Fault) explain() (string, contracts.FailureKind) {
	text, kind := cmp.Or(f.Text, f.Code), f.Classify()
	if kind == contracts.FailAuth && !strings.Contains(strings.ToLower(text), "authentication") {
		text = strings.TrimSuffix("authentication failed: "+text, ": ")
	}
	return text, kind
}

// stderrNoise matches what CLIs print on good runs too, stack frames, and the
// false advice that Copilot's launcher gives when its child is killed.
var stderrNoise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\s+at .*[\d)>]( \{)?$|.*\.[cm]?js:\d+:\d+\)( \{)?$|\s+status: \d+$|\s+/\S+\.md$|\W*$|(?i:warning):|` +
		`- To |YOLO mode|Ripgrep is not|Loaded cached|Reading (additional input|prompt)|Approval mode overridden|` +
		`Error executing tool|\[claude-code:|\(node:\d+\)|Node\.js v|note: run with|For more information|` +
		`timestamp=\S+ level=|GitHub Copilot CLI: no platform package|\S+ ERROR codex_core::tools)`)
})

// orStderr fills an empty fault from the meaningful end of stderr.
func (f Fault) orStderr(stderr string) Fault {
	text := stripEscapes(stderr)
	// A parser that rejects a flag gives the reason, if at all, above its help.
	if strings.Contains(text, "-h, --help") || strings.Contains(text, "\nUsage: ") {
		reason, _, found := strings.Cut(text, "\nUsage: ")
		if !found || strings.TrimSpace(reason) == "" {
			reason = "the CLI rejected its arguments and printed its help"
		}
		text, f.Kind = reason, contracts.FailUsage
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), stderrNoise().MatchString)
	f.Text = LastLines(lines)
	return f
}

// plainEnd returns the text after a stream's last record, whole or broken. A
// launcher may complain there and not on stderr.
func plainEnd(stdout string) string {
	lines := strings.Split(stripEscapes(stdout), "\n")
	first := len(lines)
	for first > 0 && len(lines[first-1]) < MessageChars && !strings.HasPrefix(strings.TrimSpace(lines[first-1]), "{") {
		first--
	}
	return strings.Join(lines[first:], "\n")
}

// LastLines joins as many of the last lines as fit a message.
func LastLines(lines []string) string {
	first, size := len(lines), 0
	for first > 0 && (size == 0 || size+len(lines[first-1]) < MessageChars) {
		first--
		if line := strings.TrimSpace(lines[first]); line != "" {
			size += len(line) + 1
		}
	}
	return OneLine(strings.Join(lines[first:], " "), MessageChars)
}
