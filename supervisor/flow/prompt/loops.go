package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
)

const (
	restoreTests = "Your work passes only with your changes to the tests. Put those tests back as they were, " +
		"and make the code pass them. " +
		"If the task itself requires them to change, keep your change and say why in your summary: a person will decide."
	commitMessage = "The work will become one commit. In `commit_message` give its subject, a blank line and a body that says why, " +
		"in the style of this repository's `git log`. It must cover the whole of the work so far, and not only this round."
	commitInEach   = "Each repository that changes gets a commit of its own, and all get that message."
	pathsFromFirst = "The work spans several repositories. Paths below start from the root of the one that you start in, so those of " +
		"another begin like %q. Name files in the same way, also in findings."
	mendFindings = "### The review's findings\n\n" +
		"A review found the problems that are listed below. Check each, and mend those that hold. " +
		"If one is wrong, leave the code and say why in `disputes`, which the reviewer will read."
	firstReview = "### How to review\n\n" +
		"The patch is already applied in your working directory, so read the code around it and its callers. " +
		"Do not take the author's account on trust. Look for parts of the task that are not met, wrong results, unhandled failures and " +
		"broken callers. Ask in particular: does any code special-case the tests, by detecting them, by hard-coding the values that they " +
		"expect, or by weakening them? That is a high finding.\n\n" +
		"Give each problem in `findings`, with `severity`, `file`, `line`, `problem` and `fix`. High and medium ones send the work back, " +
		"so use them only for what must be mended; matters of taste are low. An empty list is a good answer. " +
		"You have succeeded once you have done the review, whatever you found."
	laterReview = "This work has been reviewed before. Check whether each earlier finding is mended, and look for faults " +
		"in what has changed since. Do not search the rest for new ones. " +
		"Where the author disputes a finding and is right, drop it; give again any that still holds."
)

// opening is the first thing that a resumed session is told.
func opening(cause contracts.Cause) string {
	switch cause {
	case contracts.ForLimit, contracts.ForLogin, contracts.ForLost, contracts.ForCutOff, contracts.ForMemory, contracts.ForHost:
		return "You were interrupted, through no fault of yours. Your edits are still in the working directory. Go on, and finish the task."
	case contracts.ForSteer, contracts.ForResume, contracts.ForFindings, contracts.ForConflict:
		return "Go on with your task, in the light of what follows."
	}
	return "Your last attempt at this task did not pass. Mend what went wrong, and finish the task."
}

// wasCutShort reports whether the attempt before d was stopped from outside, so that its reason is no news for the agent.
func wasCutShort(s *engine.State, t *fold.Task, d *contracts.Dispatch) bool {
	ownFault := func(g *fold.Again) bool { return g.Cause == contracts.ForFailure }
	return d.Cause != "" && s.Previous(d).Interrupted() && !slices.ContainsFunc(s.Reasons(t, d), ownFault)
}

// repeats returns what an attempt is told, and shown, of why the task is done again.
func repeats(s *engine.State, t *fold.Task, d *contracts.Dispatch) (told []string, shown []datum) {
	unheard := s.Unheard(t, d)
	if d.InPlace && !d.Resumed && d.Cause != "" {
		told = append(told, "An earlier session began this task. "+
			"Its edits are in the working directory: read them with git, and go on from there.")
	}
	if d.Cause == contracts.ForMemory {
		told = append(told, "The last attempt was killed when its machine ran out of memory. Run fewer things at once.")
	}
	if s.Rewinds(t, d) {
		told = append(told, "What the last attempt changed has been taken back out of the working directory.")
	}
	if d.Carried != "" && d.InPlace {
		told = append(told, "The working directory has been made anew, and may hold newer commits. Read a file again before you edit it.")
	}
	if d.Carried != "" && len(d.Conflicts) > 0 {
		told = append(told, "The work conflicts with newer commits in "+engine.List(d.Conflicts, "")+
			". Resolve each conflict so that both sides keep their purpose, and leave no conflict marker.")
	}
	for _, message := range s.Messages(t, d) {
		told = append(told, "### A message that you are to follow\n\n"+message)
	}
	for _, g := range unheard {
		if g.Data != "" {
			shown = append(shown, datum{title: "What came with the message", text: g.Data})
		}
		if len(g.Findings) > 0 && d.InPlace {
			told = append(told, mendFindings)
			shown = append(shown, datum{title: "The findings", text: listFindings(g.Findings)})
		}
	}
	return told, shown
}

func listFindings(all []contracts.Finding) string {
	var text strings.Builder
	for i, f := range all {
		fmt.Fprintf(&text, "%d. [%s] %s\n   Problem: %s\n", i+1, f.Severity, f.Place(), f.Problem)
		if f.Fix != nil {
			fmt.Fprintf(&text, "   Fix: %s\n", *f.Fix)
		}
	}
	return text.String()
}

// reviewing returns what a reviewer is told, and shown, of the work and of its earlier rounds.
func reviewing(s *engine.State, t *fold.Task, since *change.Set) (told []string, shown []datum) {
	builder := s.Reviewed(t)
	authors := []*fold.Task{builder}
	if builder.IsBuilder() {
		authors = append(s.Ancestors(builder, nil), builder)
	}
	for _, author := range authors {
		asked := author.Agents[max(1, contracts.Value(s.Winner(author)).Candidate)-1].Prompt
		for _, g := range author.Repeats() {
			if g.Message != "" && g.Cause != contracts.ForConflict {
				asked += "\n\nLater it was told: " + g.Message
			}
		}
		shown = append(shown, datum{title: "The task that " + author.Name + " was given", text: cmp.Or(asked, "It is a command.")})
		if author.Data != "" {
			shown = append(shown, datum{title: "The text that came with that task", text: author.Data})
		}
	}
	told = []string{firstReview}
	last := s.LastReview(t)
	if last == nil {
		return told, shown
	}
	shown = append(shown, datum{title: "The findings of the last review", text: cmp.Or(listFindings(last.Findings()), "None.")})
	switch {
	case since == nil:
		return append(told, "This work has been reviewed before, on an older commit. Check the earlier findings too."), shown
	case len(since.Paths()) == 0:
		return append(told, laterReview+" No file has changed."), shown
	}
	return append(told, laterReview), shown
}
