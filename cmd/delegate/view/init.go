package view

import (
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
)

// Initialized draws what `init` found and did.
func Initialized(style Style, in printed.Initialized) string {
	p := &page{Style: style}
	p.add("CLIs", strings.Join(in.CLIs, ", "))
	p.add("Agent", line(contracts.Value(in.Agent)))
	p.add("Project", strings.Join(in.Kinds, ", "))
	p.add("Setup", contracts.Value(in.Setup))
	p.add("Checks", in.Verify...)
	if len(in.Include) > 0 {
		advice := either(slices.Contains(in.Kept, ".worktreeinclude"), "add these lines to .worktreeinclude, for spaces to get those files",
			"git ignores these, and each space gets a copy")
		p.add("Include", names(in.Include), style.Dim(advice))
	}
	for _, warning := range in.Warnings {
		p.add("Warning", style.Warn(line(warning)))
	}
	p.gap()
	if len(in.Written) > 0 {
		p.add("Wrote", strings.Join(in.Written, " and ")+" in "+line(in.Root))
	}
	if len(in.Kept) > 0 {
		p.add("Kept", strings.Join(in.Kept, " and ")+", unchanged: init overwrites nothing")
	}
	if in.Trusted {
		p.add("Trusted", ".delegate.yaml; after an edit, run `delegate config trust`")
	} else {
		p.add("Not in use", ".delegate.yaml is not trusted, or cannot be read")
	}
	// A wrapped command could not be pasted.
	p.Width = 0
	p.add("Next", line(in.Next))
	return p.text.String()
}
