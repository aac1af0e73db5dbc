package view

import (
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Landed says what became of each piece.
func Landed(style Style, l *contracts.Landed) string {
	if len(l.Pieces) == 0 {
		return "nothing is ready to land; `delegate todo` shows what there is\n"
	}
	var page strings.Builder
	batched := 0
	for _, p := range l.Pieces {
		switch {
		case p.LeftOut != nil:
			fmt.Fprintf(&page, "%s %s: %s\n%s", style.Bad("left out"), p.ShortID, line(p.LeftOut.Detail), lastWords(style, p))
		case p.PullRequest != nil && p.Already:
			fmt.Fprintf(&page, "%s is in %s\n", p.ShortID, line(p.PullRequest.URL))
		case p.PullRequest != nil:
			fmt.Fprintf(&page, "%s %s to %s as %.10s: %s %s\n", style.Good("sent"), p.ShortID, line(p.PullRequest.URL), *p.Commit,
				line(p.Subject), style.Dim("("+landedEvidence(p)+")"))
		case p.Already:
			fmt.Fprintf(&page, "%s is on %s\n", p.ShortID, landedAt(p, "%s already, in %.10s"))
		default:
			fmt.Fprintf(&page, "%s %s on %s: %s %s\n", style.Good("landed"), p.ShortID, landedAt(p, "%s as %.10s"),
				line(p.Subject), style.Dim("("+landedEvidence(p)+")"))
		}
		if p.Batched && !p.Already {
			batched++
		}
	}
	if batched > 0 {
		fmt.Fprintf(&page, "%s in between %s checked only together with later ones, not each\n",
			plaintext.Plural(batched, "commit"), either(batched == 1, "was", "were"))
	}
	for _, pushed := range l.Pushed {
		page.WriteString("pushed to " + line(pushed) + "\n")
	}
	return page.String()
}

// landedAt puts each of a piece's branches and its commit in that form.
func landedAt(p contracts.Landing, form string) string {
	var places []string
	for _, r := range p.Commits() {
		branch := r.Branch
		if r.Prefix != "" {
			branch += " of " + r.Prefix
		}
		places = append(places, fmt.Sprintf(form, line(branch), r.Commit))
	}
	return strings.Join(places, ", and on ")
}

func landedEvidence(p contracts.Landing) string {
	words := "no checks"
	if p.Batched {
		words = "checked in a batch"
	} else if len(p.Verify) > 0 {
		words = plaintext.Plural(len(p.Verify), "check") + " passed"
	}
	if p.Fixes > 0 {
		words += ", sent back " + plaintext.Plural(p.Fixes, "time")
	}
	return words
}

// lastWords shows the end of what a check printed, and where the rest is.
func lastWords(style Style, p contracts.Landing) (text string) {
	if p.LeftOut.Output != "" && p.LeftOut.Reason != contracts.LandHook {
		lines := strings.Split(p.LeftOut.Output, "\n")
		for _, each := range lines[max(0, len(lines)-10):] {
			text += "    " + style.Dim(plaintext.Cut(plaintext.Printable(each), 200)) + "\n"
		}
	}
	if strings.HasPrefix(p.LeftOut.Next, "delegate land "+p.ShortID+" --fix") && p.Fixes == 0 {
		text += "  `" + plaintext.Printable(p.LeftOut.Next) + "` sends it back to its agent\n"
	}
	return text
}
