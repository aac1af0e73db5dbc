package options

import (
	"cmp"

	"delegate/adapters"
	"delegate/contracts"
)

// ReadOnlyRule begins each refusal of a caller that may start only read-only agents.
const ReadOnlyRule = "only read-only agent runs are allowed here"

// Forbidden returns the first option in r that such a caller may not use, or nil.
func Forbidden(r contracts.Request) *Option {
	for _, o := range All() {
		if !o.ReadOnly && o.Active(&r) {
			return o
		}
	}
	return nil
}

// ForceReadOnly returns req as such a caller may start it. A switch that it would
// inherit from parent is turned off; any other inherited option is refused, since
// dropping a check would change what success means.
func ForceReadOnly(parent *contracts.Meta, req contracts.Request) (contracts.Request, error) {
	if h, known := adapters.Lookup(req.Harness); known && h.TakesCommand {
		return req, contracts.Refusef("%s, and exec runs any command; use an agent's harness", ReadOnlyRule)
	}
	harness := cmp.Or(req.Harness, contracts.Value(parent).Harness)
	if adapters.Named(harness).HasBridge {
		return req, contracts.Refusef("%s, and %s has no read-only mode that can be relied on; use another harness", ReadOnlyRule, harness)
	}
	if req.Sandbox != nil && !*req.Sandbox {
		return req, contracts.Refusef("%s; leave sandbox on", ReadOnlyRule)
	}
	if o := Forbidden(req); o != nil {
		return req, contracts.Refusef("%s; drop %s", ReadOnlyRule, o.Name)
	}
	req.Sandbox = new(true)
	for _, o := range All() {
		if o.Kind == Switch && !o.ReadOnly && o.Inherited {
			_ = o.Set(&req, "false") // That always parses.
		}
	}
	if o := Forbidden(Merge(Inherited(parent), req)); o != nil {
		return req, contracts.Refusef("%s, and a resume of %s would inherit its %s; start a new run", ReadOnlyRule, req.Resume, o.Name)
	}
	if parent != nil && parent.FlowID != nil {
		return req, contracts.Refusef("%s, and a resume of %s would inherit its flow; start a new run", ReadOnlyRule, req.Resume)
	}
	return req, nil
}
