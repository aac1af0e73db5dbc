package view

import (
	"cmp"
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

// Version draws the build's version.
func Version(_ Style, b contracts.Build) string {
	if b.Commit == nil {
		return "delegate " + b.Version + "\n"
	}
	return fmt.Sprintf("delegate %s (commit %s)\n", b.Version, *b.Commit)
}

// Doctor draws the health of an installation.
func Doctor(style Style, d printed.Doctor) string {
	p := &page{Style: style}
	if r := d.Remote; r != nil {
		for _, f := range r.Cluster {
			p.add(line(f.Check), either(f.OK, style.Good("ok"), style.Bad("failed"))+": "+prose(f.Detail))
			if !f.OK {
				return p.text.String()
			}
		}
		lacks := ""
		if len(r.Lacks) > 0 {
			lacks = style.Warn("it lacks " + line(strings.Join(r.Lacks, ", ")) + "; upgrade delegate there")
		}
		p.add("host", fmt.Sprintf("%s, %s in %d ms", line(r.Host), style.Good("connected"), r.ConnectMS),
			line("delegate "+d.Version+" there, "+r.LocalVersion+" here"), lacks)
	}
	for _, h := range d.Harnesses {
		condition := program(style, h.Program)
		if h.LoggedIn != nil {
			condition += ", " + either(*h.LoggedIn, style.Good("logged in"), style.Warn("not logged in"))
		} else if h.Condition == printed.Installed {
			condition += ", login unknown"
		}
		p.add(Cut(line(h.Harness), labelWidth-1), condition, problem(style, h.Program), usageLimits(style, h),
			style.Dim(line(fmt.Sprintf("tier: %s; tested with %s; resume: %s", h.Tier, h.Tested, either(h.Resume, "yes", "no")))),
			style.Dim("--sandbox: "+line(h.Sandbox)))
	}
	addPresets(p, d.ACPPresets)
	if len(d.Roster) > 0 {
		p.add("agents", roster(style, d.Roster)...)
	}
	p.add("git", program(style, d.Git), problem(style, d.Git))
	p.add("shell", line(d.Shell))
	p.add("confine", line(d.Confine))
	runs := d.Runs
	health := fmt.Sprintf("%s: %d live, %d lost, %d damaged", plaintext.Plural(runs.Runs, "run"), runs.Live, runs.Lost, runs.Damaged)
	if runs.FreeBytes != nil {
		health += fmt.Sprintf("; %.1f GiB free", float64(*runs.FreeBytes)/(1<<30))
	}
	writable := either(runs.Writable, style.Good("writable"), style.Bad("not writable"))
	p.add("runs", line(runs.Dir)+", "+writable, health, style.Bad(line(contracts.Value(runs.Problem))))
	return p.text.String()
}

// addPresets gives a line to each that is installed, and names the rest.
func addPresets(p *page, presets []printed.ACPPreset) {
	var tried, untried []string
	for _, preset := range presets {
		switch name := line(preset.Name); {
		case preset.Path != nil:
			p.add(Cut(name, labelWidth-1), p.Good("found")+": "+line(*preset.Path),
				p.Dim("ACP preset, "+either(preset.Tried, "tried", "never tried")+": "+line(preset.Command)))
		case preset.Tried:
			tried = append(tried, name)
		default:
			untried = append(untried, name)
		}
	}
	if len(tried)+len(untried) > 0 {
		p.add("acp", "presets that were not found:", p.Dim(either(len(tried) > 0, "tried: "+strings.Join(tried, ", "), "")),
			p.Dim(either(len(untried) > 0, "never tried: "+strings.Join(untried, ", "), "")))
	}
}

// roster gives a line to each agent, and to each of its runs.
func roster(style Style, agents []printed.RosterAgent) (lines []string) {
	for _, a := range agents {
		state := string(a.State)
		for _, limit := range a.UsageLimits {
			if limit.ResetsAt != nil {
				state += "; " + cmp.Or(contracts.Value(limit.Model), "its model") + " is back at " + moment(*limit.ResetsAt)
			}
		}
		if a.ReadyTasks > 0 {
			state += fmt.Sprintf("; %d more queued in flows", a.ReadyTasks)
		}
		lines = append(lines, line(a.Name+": "+state))
		for _, r := range a.Runs {
			lines = append(lines, style.Dim("  "+line(r.RunID+either(r.Queued, " (queued) ", " ")+r.Task)))
		}
	}
	return lines
}

// usageLimits gives a line to each limit that is spent.
func usageLimits(style Style, h printed.CLIHealth) string {
	var lines []string
	for _, limit := range h.UsageLimits {
		login := either(limit.Login.ID == contracts.Value(h.Login).ID, "this login", "another login")
		if len(limit.Login.Vars) > 0 {
			login += " (" + strings.Join(limit.Login.Vars, ", ") + ")"
		}
		until := "since " + moment(limit.SeenAt) + ", with no reset time given"
		if limit.ResetsAt != nil {
			until = "until " + moment(*limit.ResetsAt)
		}
		by := limit.RunID
		if agent := contracts.Value(limit.Agent); agent != "" && agent != h.Harness {
			by += ", as the agent " + agent
		}
		model := cmp.Or(contracts.Value(limit.Model), "the default model")
		lines = append(lines, style.Warn(line(fmt.Sprintf("usage limit %s: %s, on %s; met by %s", until, model, login, by))))
	}
	return strings.Join(lines, "\n")
}

// moment gives a time in the reader's zone.
func moment(t contracts.Time) string { return t.Local().Format("Mon 2 Jan 2006 15:04 MST") }

func program(style Style, p printed.Program) string {
	switch p.Condition {
	case printed.Installed:
		return style.Good(line(contracts.Value(p.Version)))
	case printed.Broken:
		return style.Bad("broken") + ": " + line(contracts.Value(p.Path))
	}
	return style.Warn("not installed")
}

func problem(style Style, p printed.Program) string {
	text := contracts.Value(p.Problem)
	// The line above has said so.
	if _, rest, found := strings.Cut(text, "is not installed: "); found {
		text = rest
	}
	return style.Dim(line(text))
}
