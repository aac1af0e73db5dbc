package options

import (
	"slices"
	"strings"

	"delegate/contracts"
)

// Merge lays each layer over those before it: the last to give an option wins,
// and a list replaces a list unless it AddsUp. A layer that names another CLI than
// the winner gives nothing that is PerCLI.
func Merge(layers ...contracts.Request) (merged contracts.Request) {
	for i := range slices.Backward(layers) {
		layer := &layers[i]
		otherCLI := layer.Harness != "" && merged.Harness != "" && layer.Harness != merged.Harness
		// All that are given as a command have one harness.
		otherCLI = otherCLI || layer.ACP != nil && merged.ACP != nil && !slices.Equal(layer.ACP, merged.ACP)
		for _, o := range All() {
			if o.PerCLI && otherCLI {
				continue
			}
			if o.given(layer) && !o.given(&merged) {
				o.field(&merged).Set(o.field(layer))
			}
		}
	}
	for _, o := range All() {
		if o.AddsUp && o.Active(&merged) {
			o.SetList(&merged, o.sum(layers))
		}
	}
	return merged
}

// sum joins the layers' globs, from the last layer that cleared them.
func (o *Option) sum(layers []contracts.Request) (globs []string) {
	for i := range layers {
		switch more := o.texts(&layers[i]); {
		case !o.given(&layers[i]):
		case len(globs) == 0 || len(more) == 0:
			globs = more
		default:
			globs = slices.Concat(spelledOut(globs), spelledOut(more))
			slices.Sort(globs)
			globs = slices.Compact(globs)
		}
	}
	return globs
}

// spelledOut keeps the meaning of a list of exclusions alone, which is all the rest, once other globs join it.
func spelledOut(globs []string) []string {
	if slices.ContainsFunc(globs, func(glob string) bool { return !strings.HasPrefix(glob, "!") }) {
		return globs
	}
	return append([]string{"**"}, globs...)
}

// Resolve returns a run's checked settings: the defaults, under what it inherits
// from parent, under req. parent is nil unless the run is a resume.
func Resolve(parent *contracts.Meta, req contracts.Request) (contracts.Settings, error) {
	merged := Merge(defaults(), Inherited(parent), req)
	if err := Check(&merged); err != nil {
		return contracts.Settings{}, err
	}
	for _, o := range All() {
		// Each run has its own copy of a list, and meta.json has no null for one.
		if o.Kind == List {
			o.SetList(&merged, o.texts(&merged))
		}
	}
	return settingsOf(&merged.Layer), nil
}

func defaults() (r contracts.Request) {
	for _, o := range All() {
		if o.Default != "" {
			_ = o.Set(&r, o.Default) // A test parses every default.
		}
	}
	return r
}

// Inherited returns the options that a resume takes from its parent, which may be nil.
func Inherited(parent *contracts.Meta) (r contracts.Request) {
	if parent == nil {
		return r
	}
	r.Layer = layerOf(parent)
	for _, o := range All() {
		if !o.Inherited {
			o.field(&r).SetZero()
		}
	}
	return r
}

// OverTask lays the flags of one attempt over its task's options. Flags add to
// the task's lists, and cannot take a protection away.
func OverTask(task, flags contracts.Request) contracts.Request {
	merged := Merge(task, flags)
	if flags.Resume != "" {
		// The parent has the task's options already, with the flags of its own attempt on top.
		merged = Merge(contracts.Request{Harness: task.Harness, Argv: task.Argv}, flags)
		merged.OutputSchema = task.OutputSchema
	}
	for _, o := range All() {
		switch {
		case o.Protects && o.Active(&task):
			o.field(&merged).Set(o.field(&task))
		case o.Kind == List && o.Syntax != Words && o.given(&flags):
			o.SetList(&merged, slices.Concat(o.texts(&task), o.texts(&flags)))
		}
	}
	return merged
}

// FoldOpposites turns --bypass into --sandbox, and --no-verify into --verify.
func FoldOpposites(r *contracts.Request) error {
	switch {
	case r.Bypass != nil && r.Sandbox != nil && *r.Bypass == *r.Sandbox:
		return contracts.Refusef("--bypass and --sandbox contradict each other; drop one")
	case r.NoVerify && len(r.Verify) > 0:
		return contracts.Refusef("--verify and --no-verify contradict each other; drop one")
	}
	if r.Bypass != nil {
		r.Sandbox = new(!*r.Bypass)
	}
	if r.NoVerify {
		r.Verify = []string{}
	}
	r.Bypass, r.NoVerify = nil, false
	return nil
}

// ForChecks returns those of a run's options that say how its checks and its setup are run.
func ForChecks(m *contracts.Meta) contracts.Layer {
	l := layerOf(m)
	checks := contracts.Layer{
		Timeout: l.Timeout, VerifyTimeout: l.VerifyTimeout, VerifyOverlap: l.VerifyOverlap, CleanEnv: l.CleanEnv, Confine: l.Confine,
		Options: contracts.Options{Verify: m.Verify, KeepEnv: m.KeepEnv, Shell: m.Shell},
	}
	if m.Confine {
		checks.AllowWrite = m.AllowWrite
	}
	return checks
}
