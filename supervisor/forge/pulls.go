package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
)

// Pull is a pull request as it is now.
type Pull struct {
	Number                   int
	URL, Body                string
	State, Mergeable         string
	HeadRefOid               string
	HeadRepository           struct{ NameWithOwner string }
	MergeCommit              struct{ Oid string }
	Commits                  page[struct{ Commit headCommit }]
	LatestOpinionatedReviews page[review]
}

type headCommit struct {
	StatusCheckRollup struct {
		State    string
		Contexts page[check]
	}
}

const pullFields = `number url body state mergeable headRefOid headRepository { nameWithOwner } mergeCommit { oid }
	commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
	latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { id state } }`

// Standing says what the pull request waits for. A review that has been answered asks for nothing more.
func (p Pull) Standing(answered []string) contracts.PullState {
	checks := ""
	for _, last := range p.Commits.Nodes {
		checks = last.Commit.StatusCheckRollup.State
	}
	reviews := p.LatestOpinionatedReviews.Nodes
	switch {
	case p.State == "MERGED":
		return contracts.PullMerged
	case p.State == "CLOSED":
		return contracts.PullClosed
	case checks == "FAILURE" || checks == "ERROR":
		return contracts.PullChecksFailing
	case slices.ContainsFunc(reviews, func(r review) bool { return r.State == changesRequested && !slices.Contains(answered, r.ID) }):
		return contracts.PullChangesAsked
	case p.Mergeable == "CONFLICTING":
		return contracts.PullConflicts
	case checks == "PENDING" || checks == "EXPECTED":
		return contracts.PullChecksPending
	case len(reviews) > 0 && !slices.ContainsFunc(reviews, func(r review) bool { return r.State != approved }):
		return contracts.PullApproved
	}
	return contracts.PullOpen
}

// Pulls returns those of the pull requests that exist, by number. It takes one call for each fifty.
func (r Repo) Pulls(ctx context.Context, numbers ...int) (map[int]Pull, error) {
	pulls := map[int]Pull{}
	for some := range slices.Chunk(numbers, 50) {
		text := "query Pulls($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {"
		for _, number := range some {
			text += fmt.Sprintf(" pull%d: pullRequest(number: %[1]d) { ...Pull }", number)
		}
		reply, err := query[map[string]*Pull](ctx, r, text+" } } fragment Pull on PullRequest { "+pullFields+" }", variables{})
		if err != nil {
			return nil, err
		}
		for _, pull := range reply {
			if pull != nil {
				pulls[pull.Number] = *pull
			}
		}
	}
	return pulls, nil
}

const branchQuery = `query BranchPulls($owner: String!, $name: String!, $branch: String!) { repository(owner: $owner, name: $name) {
	pullRequests(headRefName: $branch, first: 100, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { ` + pullFields + ` } } } }`

// PullFrom returns the newest pull request from a branch of head, or nil. Another fork may have a branch of that name.
func (r Repo) PullFrom(ctx context.Context, head Repo, branch string) (*Pull, error) {
	reply, err := query[struct{ PullRequests page[Pull] }](ctx, r, branchQuery, variables{Branch: branch})
	for _, pull := range reply.PullRequests.Nodes {
		if strings.EqualFold(pull.HeadRepository.NameWithOwner, head.String()) {
			return &pull, nil
		}
	}
	return nil, err
}

// Proposal is a pull request that is yet to be opened.
type Proposal struct {
	Head                      Repo
	Branch, Base, Title, Body string
}

type pullRequest struct {
	Title    string `json:"title,omitempty"`
	Body     string `json:"body"`
	Head     string `json:"head,omitempty"`
	HeadRepo string `json:"head_repo,omitempty"`
	Base     string `json:"base,omitempty"`
}

// Open opens a pull request, or returns the one that the branch has by now.
func (r Repo) Open(ctx context.Context, p Proposal) (*Pull, error) {
	wanted := pullRequest{Title: p.Title, Body: p.Body, Head: p.Head.Owner + ":" + p.Branch, Base: p.Base}
	if !p.Head.Is(r) {
		wanted.HeadRepo = p.Head.String() // The owner alone does not tell a fork from its parent in one organisation.
	}
	opened, err := r.send(ctx, "POST", "pulls", wanted)
	if err == nil {
		return opened, nil
	}
	// The answer may have been lost, or the gh of a killed command may have come first.
	if found, _ := r.PullFrom(ctx, p.Head, p.Branch); found != nil {
		return found, nil
	}
	return nil, err
}

// Describe replaces a pull request's description.
func (r Repo) Describe(ctx context.Context, number int, body string) error {
	_, err := r.send(ctx, "PATCH", "pulls/"+strconv.Itoa(number), pullRequest{Body: body})
	return err
}

func (r Repo) send(ctx context.Context, method, path string, body pullRequest) (*Pull, error) {
	input, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	reply, err := ask[struct {
		Number int
		URL    string `json:"html_url"`
		Errors []struct{ Message string }
	}](ctx, "/", input, "api", "--hostname="+r.Host, "--method="+method, "repos/"+r.String()+"/"+path, "--input=-")
	if len(reply.Errors) > 0 && reply.Errors[0].Message != "" {
		return nil, contracts.Refusef("GitHub refused the pull request: %s", oneLine(reply.Errors[0].Message))
	}
	return &Pull{Number: reply.Number, URL: reply.URL, State: "OPEN", Body: body.Body}, err
}
