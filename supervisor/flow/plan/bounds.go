package plan

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

// This file reads the keys of a flow that nobody watches: what it may spend, how long it goes on, and whom it tells.

const (
	maxUSD    = 1e9
	maxTokens = 1e15
)

func (p *Checked) boundFields() []document.Field {
	return []document.Field{
		document.NewField("budget", document.FileOnly, "", options.Plain, p.readBudget),
		document.NewField("until", document.FileOnly, "", options.Plain, p.readUntil),
		document.NewField("on_limit", document.FileOnly, "", options.Plain, func(n *document.Node) (err error) {
			p.Plan.OnLimit, err = n.Scalar("on_limit", options.Plain)
			return err
		}),
		document.NewField("max_wait", document.FileOnly, "", options.Plain, func(n *document.Node) error {
			wait, err := contracts.ParseSeconds(n.Text)
			if err != nil || wait == 0 {
				return n.Wrong("max_wait", "give a time above 0, such as 30m or 12h")
			}
			p.Plan.MaxWait = &wait
			return nil
		}),
		document.TextField("notify", options.Shell, "", &p.Plan.Notify),
	}
}

func (p *Checked) readBudget(n *document.Node) (err error) {
	budget := &p.Plan.Budget
	if n.Kind == document.Scalar {
		*budget, err = ParseBudget(n.Text)
		return n.Located(err)
	}
	var tokens int64
	err = document.ReadFields(n, "budget", []document.Field{
		document.NewField("usd", document.FileOnly, "", options.Plain, func(n *document.Node) error {
			if usd := n.Number(); usd > 0 && usd <= maxUSD {
				budget.USD = &usd
				return nil
			}
			return n.Wrong("usd", "give a plain number of dollars above 0")
		}),
		document.CountField("tokens", "", 1, maxTokens, &tokens),
	})
	if tokens > 0 {
		budget.Tokens = &tokens
	}
	return err
}

// ParseBudget reads dollars, as 5 or $5, or tokens, as 50000-tokens, 500k-tokens or 2m-tokens.
func ParseBudget(text string) (contracts.Budget, error) {
	amount, inTokens := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), "tokens")
	if inTokens {
		amount = strings.NewReplacer("k", "e3", "m", "e6").Replace(strings.TrimRight(amount, "- "))
	} else {
		amount = strings.TrimPrefix(amount, "$")
	}
	switch n, err := strconv.ParseFloat(strings.ReplaceAll(amount, "_", ""), 64); {
	case err == nil && inTokens && n >= 1 && n <= maxTokens:
		return contracts.Budget{Tokens: new(int64(math.Round(n)))}, nil
	case err == nil && !inTokens && n > 0 && n <= maxUSD:
		return contracts.Budget{USD: &n}, nil
	}
	return contracts.Budget{}, contracts.Refusef("the budget %q is no amount above 0; give dollars as 5, or tokens as 2m-tokens",
		plaintext.Cut(text, 60))
}

func (p *Checked) readUntil(n *document.Node) (err error) {
	// The flag wins, even over a time that has passed.
	if !p.Plan.Until.IsZero() {
		return nil
	}
	p.Plan.Until, err = ParseUntil(n.Text, time.Now())
	return n.Located(err)
}

// ParseUntil reads a time after now: a date and time, the next 07:00 or 7am, or a length such as 8h. One with no zone is in now's.
func ParseUntil(text string, now time.Time) (contracts.Time, error) {
	at, ok := parseMoment(strings.ToUpper(strings.TrimSpace(text)), now)
	// A bare 7 could be seconds, hours or seven o'clock.
	if span, err := contracts.ParseSeconds(text); err == nil && strings.ContainsAny(text, "smhdw") {
		at, ok = now.Add(span.Duration()), true
	}
	switch {
	case !ok:
		return contracts.Time{}, contracts.Refusef("until is %q; give a time of day such as 07:00, a length such as 8h, "+
			"or a date and time such as %s", plaintext.Cut(text, 60), now.AddDate(0, 0, 1).Format("2006-01-02T07:00"))
	case !at.After(now):
		return contracts.Time{}, contracts.Refusef("until is %q, which has passed, so nothing would start; give a later time", text)
	}
	return contracts.Time{Time: at.Truncate(time.Millisecond)}, nil
}

func parseMoment(text string, now time.Time) (time.Time, bool) {
	for _, layout := range []string{"15:04", "15:04:05", "3PM", "3:04PM"} {
		clock, err := time.Parse(layout, strings.ReplaceAll(text, " ", ""))
		if err != nil {
			continue
		}
		on := func(day int) time.Time {
			return time.Date(now.Year(), now.Month(), day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
		}
		if today := on(now.Day()); today.After(now) {
			return today, true
		}
		return on(now.Day() + 1), true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// readBoundFlags lays a request's flags over the plan's keys, and those over the config's notify.
func (p *Checked) readBoundFlags(root *document.Node, req *contracts.FlowRequest, configured string) error {
	plan := &p.Plan
	if req.Budget != nil {
		given, err := ParseBudget(*req.Budget)
		if err != nil {
			return err
		}
		plan.Budget = contracts.Budget{USD: cmp.Or(given.USD, plan.Budget.USD), Tokens: cmp.Or(given.Tokens, plan.Budget.Tokens)}
	}
	if req.MaxWait != nil && *req.MaxWait == 0 {
		return contracts.Refusef("--max-wait is 0; give a time above 0, or --on-limit stop")
	}
	plan.MaxWait = cmp.Or(req.MaxWait, plan.MaxWait)
	switch {
	case req.Notify != nil:
		plan.Notify = *req.Notify
	case root.Get("notify") == nil && !p.literal:
		plan.Notify = configured
	}
	plan.Notify = strings.TrimSpace(plan.Notify)
	p.warnUnfilled(root.At("notify"), "a shell command", plan.Notify)
	if req.OnLimit != "" {
		return p.setOnLimit(req.OnLimit)
	}
	return root.At("on_limit").Located(p.setOnLimit(plan.OnLimit))
}

func (p *Checked) setOnLimit(given string) error {
	p.Plan.OnLimit = given
	if limitAgent(&p.Plan) == "" {
		return nil
	}
	name, harness, err := p.config().Find(given)
	switch {
	case err != nil:
		return contracts.Refusef("on_limit takes wait, stop or an agent: %v", err)
	case adapters.Named(harness).TakesCommand:
		return contracts.Refusef("on_limit hands work to an agent, and %s is a command; name an agent, or use wait or stop", name)
	case p.isReader(name):
		return contracts.Refusef("on_limit hands work to %s, which is read-only; name an agent that writes, or use wait or stop", name)
	}
	p.Plan.OnLimit = name
	return nil
}

// limitAgent returns the agent that takes over at a usage limit, if any does.
func limitAgent(plan *contracts.Plan) string {
	if plan.OnLimit == contracts.LimitWait || plan.OnLimit == contracts.LimitStop {
		return ""
	}
	return plan.OnLimit
}
