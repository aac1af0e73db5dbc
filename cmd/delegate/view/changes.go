package view

import (
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// Patch draws a patch, or its summary, for reading.
func Patch(style Style, p contracts.Patch) string {
	var page strings.Builder
	for text := range strings.Lines(p.Text) {
		page.WriteString(style.diffLine(plaintext.Printable(strings.TrimSuffix(text, "\n"))) + "\n")
	}
	return page.String()
}

func (s Style) diffLine(text string) string {
	switch {
	case strings.HasPrefix(text, "diff --git "):
		return s.Bold(text)
	case strings.HasPrefix(text, "@@"):
		return s.Dim(text)
	case strings.HasPrefix(text, "+"):
		return s.Good(text)
	case strings.HasPrefix(text, "-"):
		return s.Bad(text)
	}
	return text
}

// Applied says what an apply did, or would do.
func Applied(style Style, a *contracts.Applied) string {
	text, kept := appliedLine(style, a), style.Warn("kept your changes")
	switch {
	case len(a.Kept) == 0:
		return text
	case a.Undo:
		return text + kept + " since in " + names(a.Kept) + "\n"
	}
	return text + kept + " to what was applied before in " + names(a.Kept) + "; to get all of it again, restore those files first\n"
}

func appliedLine(style Style, a *contracts.Applied) string {
	count, where := plaintext.Plural(len(a.Changed), "path"), line(a.Checkout)
	switch {
	case len(a.Conflicts) > 0:
		return style.Bad("conflict") + " in " + names(a.Conflicts) + "\n"
	case a.Undo && !a.Interrupted:
		return "nothing to undo: no apply of " + a.ID + " was cut short in " + where + "\n"
	case a.Undo:
		return fmt.Sprintf("took back the unfinished apply in %s\n", where)
	case a.Revert && len(a.Changed) == 0:
		return "nothing to revert: " + where + " has none of that apply left\n"
	case a.Revert && a.Check:
		return fmt.Sprintf("would revert %s in %s: %s\n", count, where, names(a.Changed))
	case a.Revert:
		return fmt.Sprintf("%s %s in %s: %s\n", style.Good("reverted"), count, where, names(a.Changed))
	case len(a.Changed) == 0 && len(a.Held) > 0:
		return "nothing to apply but what would destroy your uncommitted work in " + names(a.Held) + "\n"
	case len(a.Changed) == 0 && a.Empty:
		return "nothing to apply: the patch of " + a.ID + " is empty\n"
	case len(a.Changed) == 0 && len(a.Kept) > 0:
		return "nothing to apply: " + where + " got this work before\n"
	case len(a.Changed) == 0:
		return "nothing to apply: " + where + " has this work already\n"
	case a.Check:
		return fmt.Sprintf("would apply %s to %s: %s\n", count, where, names(a.Changed))
	}
	return fmt.Sprintf("%s %s to %s, unstaged: %s\n", style.Good("applied"), count, where, names(a.Changed))
}

// Spaces draws one line a space.
func Spaces(style Style, spaces []contracts.ListedSpace) string {
	return tabulate(spaces, func(s contracts.ListedSpace) []string {
		state := "nothing unapplied"
		switch {
		case s.InUse:
			state = "in use"
		case s.Unapplied == nil:
			state = style.Warn("work unknown")
		case *s.Unapplied:
			state = style.Warn("unapplied work")
		}
		if s.Retained {
			state += ", retained"
		}
		state = commas(state, beside(s.Repos))
		return []string{line(s.Name), state, plaintext.Plural(len(s.Runs), "run"), line(s.Branch), style.Dim(line(s.Path))}
	})
}

// beside names the further repositories of a space as --repo does, or is empty.
func beside(repos []contracts.Repo) string {
	var given []string
	for _, repo := range repos {
		given = append(given, repo.Prefix+either(repo.ReadOnly, ":ro", ""))
	}
	return either(len(given) > 0, "with "+names(given), "")
}

// Retained says whether a space is kept from pruning.
func Retained(_ Style, s contracts.ListedSpace) string {
	return "the space " + line(s.Name) + either(s.Retained, " is retained: prune will keep it\n", " is no longer retained\n")
}

// Released says what a release removed.
func Released(_ Style, r supervisor.ReleasedSpace) string {
	page := "released the space " + line(r.Name) + "\n"
	if r.BranchKept {
		page += "kept the branch " + line(r.Branch) + either(len(r.Repos) > 0, " where", ":")
		page += " it has commits of its own, or is checked out\n"
	}
	for _, held := range r.GaveUp {
		page += "gave up " + line(held) + "\n"
	}
	if len(r.Dropped) > 0 {
		page += "dropped these ignored files: " + names(r.Dropped) + "\n"
	}
	for _, warning := range r.Warnings {
		page += "warning: " + line(warning) + "\n"
	}
	return page
}
