// Package pull lands pieces of work as pull requests: for each, one branch with one checked commit a version.
package pull

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/forge"
	"delegate/supervisor/land"
	"delegate/supervisor/land/branch"
)

// destination is GitHub as a land.Destination. It also wraps the land.Works, to see each version that --fix brings.
type destination struct {
	land.Works
	options  land.Options
	records  forge.Records
	checkout git.Checkout
	// routes are by local branch, and plans by version.
	routes           map[string]forge.Route
	plans            map[string]*plan
	pushed, warnings []string
}

// Land is land.Land, and under o.PR has the commits go to pull requests.
func Land(ctx context.Context, records forge.Records, works land.Works, c git.Checkout, pieces []*land.Piece, o land.Options) (
	*contracts.Landed, error) {
	if !o.PR {
		return landHere(ctx, records, works, c, pieces, o)
	} else if o.Batch || o.Push {
		return nil, contracts.Refusef("--pr checks and pushes each piece on a branch of its own; drop --batch and --push")
	}
	d := &destination{Works: works, options: o, records: records, checkout: c, routes: map[string]forge.Route{}, plans: map[string]*plan{}}
	for _, p := range pieces {
		if p.Checkout.CommonDir != c.CommonDir && p.Refusal == nil {
			return nil, contracts.Refusef("%s began in another repository than %s; land each repository's work by itself",
				p.ID, pieces[0].ID)
		}
		if _, err := d.route(ctx, p); err != nil && p.Refusal == nil {
			return nil, err
		}
		closeOnlyItsIssue(p)
	}
	o.To = d
	report, err := land.Land(ctx, records.Store, d, c, pieces, o)
	if report != nil {
		report.Pushed, report.Warnings = append(report.Pushed, d.pushed...), append(report.Warnings, d.warnings...)
	}
	return report, err
}

// landHere keeps work from landing twice: here, and through its pull request.
func landHere(ctx context.Context, records forge.Records, works land.Works, c git.Checkout, pieces []*land.Piece, o land.Options) (
	*contracts.Landed, error) {
	all, _ := records.All() // Only --pr needs one that cannot be read.
	for _, p := range pieces {
		switch r := all[p.ID]; {
		case r == nil || r.Pull.Number == 0 || r.Pull.State == contracts.PullMerged:
		case r.Pushed.Partial || buildsOn(ctx, c, p.Base, r.Pushed) && !c.Contains(ctx, branch.Ref(p.Branch), p.Base):
			return nil, contracts.Errorf[contracts.Rejected]("the first part of %s is only in %s, so it can land only there, with --pr",
				p.ShortID, r.Pull.URL)
		case !r.Ended() && !o.Force:
			return nil, contracts.Errorf[contracts.Rejected]("%s is in %s; `delegate land %[1]s --pr` adds to that, --force lands it here",
				p.ShortID, r.Pull.URL)
		}
	}
	report, err := land.Land(ctx, records.Store, works, c, pieces, o)
	for _, landing := range contracts.Value(report).Pieces {
		if r := all[landing.ID]; r != nil && landing.Commit != nil {
			err = cmp.Or(err, records.Remove(r))
		}
	}
	return report, err
}

func (d *destination) route(ctx context.Context, p *land.Piece) (route forge.Route, err error) {
	local := cmp.Or(d.options.Branch, p.Branch)
	if known, found := d.routes[local]; found {
		return known, nil
	} else if local == "" {
		return route, contracts.Refusef("%s began on no branch; name the one that the pull request is for with --branch", p.ShortID)
	} else if err := branch.CheckName(ctx, d.checkout, local); err != nil {
		return route, err
	}
	if route, err = forge.FindRoute(ctx, d.checkout, local); err != nil {
		return route, err
	}
	route.Onto = cmp.Or(d.options.Branch, route.Onto)
	d.routes[local] = route
	return route, nil
}

func (d *destination) Piece(ctx context.Context, id string, o land.Options) (*land.Piece, error) {
	p, err := d.Works.Piece(ctx, id, o)
	if err == nil {
		closeOnlyItsIssue(p)
	}
	return p, err
}

// closeOnlyItsIssue turns an agent's "Fixes #7" into "Fixes issue #7", on which GitHub does not act.
func closeOnlyItsIssue(p *land.Piece) {
	closing := regexp.MustCompile(`(?i)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::\s*|\s+))` +
		`((?:[\w.-]+/[\w.-]+)?#\d+|gh-\d+|https?://\S+/issues/\d+)`)
	for _, text := range []*string{&p.Message, &p.Title, &p.Summary} {
		*text = closing.ReplaceAllStringFunc(*text, func(phrase string) string {
			if closing.FindStringSubmatch(phrase)[2] == fmt.Sprintf("#%d", p.Issue) {
				return phrase
			}
			return closing.ReplaceAllString(phrase, "${1}issue $2")
		})
	}
}

func (d *destination) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.warnings, warning) {
		d.warnings = append(d.warnings, warning)
	}
}

func refused(format string, args ...any) error {
	return &contracts.LeftOut{Reason: contracts.LandRefused, Detail: fmt.Sprintf(format, args...)}
}
