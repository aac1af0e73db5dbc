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

// Current returns a record's pull request. If the record has no number, that is the newest from its branch, or nil.
func (r *Record) Current(ctx context.Context) (*Pull, error) {
	if number := r.Pull.Number; number != 0 {
		pulls, err := r.Repo.Pulls(ctx, number)
		pull, found := pulls[number]
		if err == nil && !found {
			err = contracts.Refusef("GitHub no longer shows %s; `gh auth status` shows whose login gh uses", r.Pull.URL)
		}
		return &pull, err
	}
	reply, err := query[struct{ PullRequests page[Pull] }](ctx, r.Repo, branchQuery, variables{Branch: r.Branch})
	for _, pull := range reply.PullRequests.Nodes {
		// Another fork may have a branch of that name.
		if strings.EqualFold(pull.HeadRepository.NameWithOwner, r.Head.String()) {
			return &pull, nil
		}
	}
	return nil, err
}

type pullRequest struct {
	Title    string `json:"title,omitempty"`
	Body     string `json:"body"`
	Head     string `json:"head,omitempty"`
	HeadRepo string `json:"head_repo,omitempty"`
	Base     string `json:"base,omitempty"`
}

// Open opens the pull request of a record, or returns the one that its branch has by now.
func (r *Record) Open(ctx context.Context) (*Pull, error) {
	v := r.Pushed
	wanted := pullRequest{Title: v.Title, Body: withEvidence(v.Opening, v.Evidence), Base: r.Base}
	wanted.Head = r.Head.Owner + ":" + r.Branch
	if !r.Head.Is(r.Repo) && r.Head.Owner == r.Repo.Owner {
		wanted.HeadRepo = r.Head.Name // The owner alone does not tell this fork from its parent.
	}
	opened, err := r.Repo.send(ctx, "POST", "pulls", wanted)
	if err == nil {
		return opened, nil
	}
	// The answer may have been lost, or the gh of a killed command may have come first.
	if found, _ := r.Current(ctx); found != nil {
		return found, nil
	}
	return nil, err
}

// Describe puts the evidence of a record's last push into its pull request, whose description people may just have edited.
func (r *Record) Describe(ctx context.Context) error {
	pull, err := r.Current(ctx)
	if err != nil {
		return err
	}
	_, err = r.Repo.send(ctx, "PATCH", "pulls/"+strconv.Itoa(pull.Number), pullRequest{Body: withEvidence(pull.Body, r.Pushed.Evidence)})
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
	return &Pull{Number: reply.Number, URL: reply.URL}, err
}
