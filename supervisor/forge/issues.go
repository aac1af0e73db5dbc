package forge

import (
	"context"
	"math"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// MaxIssues is the most open issues that a label may have.
const MaxIssues = 5000

// Issue is an open issue. A stranger may have written its title and body.
type Issue struct {
	Number           int
	Title, Body, URL string
}

// Issues returns the issues with these numbers, and the open ones that have all of the labels: oldest first, each once.
// It refuses a number that is not an open issue's, and labels that select nothing.
func Issues(ctx context.Context, dir string, numbers []int, labels []string) ([]Issue, error) {
	for _, number := range numbers {
		if number < 1 || number > math.MaxInt32 {
			return nil, contracts.Refusef("%d is not an issue's number; `gh issue list` shows them", number)
		}
	}
	if slices.ContainsFunc(labels, func(label string) bool { return strings.TrimSpace(label) == "" }) {
		return nil, contracts.Refusef("a label is empty; `gh label list` shows the names")
	}
	repo, err := Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	var issues []Issue
	if len(labels) > 0 {
		if issues, err = repo.labelled(ctx, labels); err != nil {
			return nil, err
		}
	}
	for _, number := range numbers {
		issue, err := repo.issue(ctx, number)
		if err != nil {
			return nil, err
		}
		issues = append(issues, issue)
	}
	slices.SortFunc(issues, func(a, b Issue) int { return a.Number - b.Number })
	return slices.CompactFunc(issues, func(a, b Issue) bool { return a.Number == b.Number }), nil
}

const issueQuery = `query Issue($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
	issueOrPullRequest(number: $number) { kind: __typename ... on Issue { number title body url state } } } }`

func (r Repo) issue(ctx context.Context, number int) (Issue, error) {
	reply, err := query[struct {
		IssueOrPullRequest *struct {
			Issue
			Kind, State string
		}
	}](ctx, r, issueQuery, variables{Number: number})
	switch found := reply.IssueOrPullRequest; {
	case err != nil:
		return Issue{}, err
	case found == nil:
		return Issue{}, contracts.Refusef("%s has no issue #%d; `gh issue list` shows the open ones", r, number)
	case found.Kind != "Issue":
		return Issue{}, contracts.Refusef("#%d of %s is a pull request; `gh issue list` shows the issues", number, r)
	case found.State != "OPEN":
		return Issue{}, contracts.Refusef("issue #%d of %s is closed; `gh issue reopen %[1]d` opens it again", number, r)
	default:
		return found.Issue, nil
	}
}

// A label's own list has no cap, unlike the search that `gh issue list --label` uses.
const labelQuery = `query Labelled($owner: String!, $name: String!, $label: String!, $after: String) {
	repository(owner: $owner, name: $name) { label(name: $label) {
		issues(states: OPEN, first: 100, after: $after, orderBy: {field: CREATED_AT, direction: ASC}) {
			totalCount nodes { number title body url labels(first: 100) { nodes { name } } } ` + pageInfo + ` } } } }`

type label struct{ Name string }

type labelledIssue struct {
	Issue
	Labels page[label]
}

func (i labelledIssue) lacks(name string) bool {
	return !slices.ContainsFunc(i.Labels.Nodes, func(l label) bool { return strings.EqualFold(l.Name, name) })
}

func (r Repo) labelled(ctx context.Context, labels []string) ([]Issue, error) {
	first := plaintext.Cut(labels[0], 100)
	all, err := readAll("", func(after string) (none page[labelledIssue], err error) {
		reply, err := query[struct {
			Label *struct {
				Issues struct {
					page[labelledIssue]
					TotalCount int
				}
			}
		}](ctx, r, labelQuery, variables{Label: labels[0], After: after})
		switch {
		case err != nil:
			return none, err
		case reply.Label == nil:
			return none, contracts.Refusef("%s has no label %q; `gh label list` shows the names", r, first)
		case reply.Label.Issues.TotalCount > MaxIssues:
			return none, contracts.Refusef("more than %d open issues have the label %q; name a narrower label first", MaxIssues, first)
		}
		return reply.Label.Issues.page, nil
	})
	if err != nil {
		return nil, err
	}
	var issues []Issue
	for _, found := range all {
		if !slices.ContainsFunc(labels[1:], found.lacks) {
			issues = append(issues, found.Issue)
		}
	}
	if len(issues) == 0 {
		names := plaintext.OneLine(strings.Join(labels, " and "), 200)
		return nil, contracts.Refusef("no open issue of %s is labelled %s; `gh issue list` shows the open ones", r, names)
	}
	return issues, nil
}
