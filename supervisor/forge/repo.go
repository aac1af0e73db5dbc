package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"delegate/journal/plaintext"
)

// Repo names a repository on a GitHub.
type Repo struct {
	Host  string `json:"host"`
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

func (r Repo) String() string { return r.Owner + "/" + r.Name }

// Locate returns the repository that gh takes a checkout to be of: its default, or else that of upstream or origin.
func Locate(ctx context.Context, dir string) (Repo, error) {
	found, err := ask[struct{ URL string }](ctx, dir, nil, "repo", "view", "--json", "url")
	if err != nil {
		return Repo{}, err
	}
	repo, ok := parseRepo(found.URL)
	if !ok {
		return Repo{}, fmt.Errorf("gh gave %q as the repository's address", plaintext.Cut(found.URL, 200))
	}
	return repo, nil
}

// parseRepo reads a repository's address, in any form that git takes for a server.
func parseRepo(address string) (Repo, bool) {
	if !strings.Contains(address, "://") {
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return Repo{}, false
	}
	owner, name, _ := strings.Cut(strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git"), "/")
	ok := parsed.Hostname() != "" && plaintext.Alphanumeric(owner, "-_.") && plaintext.Alphanumeric(name, "-_.")
	return Repo{parsed.Hostname(), owner, name}, ok
}

// Is reports whether both name the same repository. It leaves out the host, for which ssh may have an alias.
func (r Repo) Is(other Repo) bool { return strings.EqualFold(r.String(), other.String()) }

const accessQuery = `query Access($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {
	name owner { login } viewerPermission } }`

// access returns the repository under the name that it has now, and whether the user is known to have no right to push to it.
func (r Repo) access(ctx context.Context) (now Repo, readOnly bool, err error) {
	reply, err := query[struct {
		Name, ViewerPermission string
		Owner                  struct{ Login string }
	}](ctx, r, accessQuery, variables{})
	return Repo{r.Host, reply.Owner.Login, reply.Name}, reply.ViewerPermission == "READ" || reply.ViewerPermission == "TRIAGE", err
}

// variables are all that any query takes.
type variables struct {
	Owner  string `json:"owner"`
	Name   string `json:"name"`
	Number int    `json:"number,omitempty"`
	Label  string `json:"label,omitempty"`
	Branch string `json:"branch,omitempty"`
	ID     string `json:"id,omitempty"`
	After  string `json:"after,omitempty"`
}

type request struct {
	Query     string    `json:"query"`
	Variables variables `json:"variables"`
}

type problem struct{ Type string }

// query asks GraphQL about the repository, which text may give another root as an alias. What does not exist in it is null.
func query[T any](ctx context.Context, r Repo, text string, v variables) (T, error) {
	var none T
	v.Owner, v.Name = r.Owner, r.Name
	input, err := json.Marshal(request{text, v})
	if err != nil {
		return none, err
	}
	reply, err := ask[struct {
		Data   struct{ Repository *T }
		Errors []problem
	}](ctx, "/", input, "api", "--hostname="+r.Host, "graphql", "--input=-")
	grave := slices.ContainsFunc(reply.Errors, func(p problem) bool { return p.Type != "NOT_FOUND" })
	switch {
	case reply.Data.Repository != nil && !grave:
		return *reply.Data.Repository, nil
	case err == nil:
		err = fmt.Errorf("GitHub's answer has nothing of %s", r)
	}
	return none, err
}

// page is a part of one of GraphQL's lists.
type page[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

const (
	pageInfo = "pageInfo { hasNextPage endCursor }"
	// maxPages ends a list that a broken server never would.
	maxPages = 100
)

// readAll gathers a list from the cursor on.
func readAll[T any](after string, next func(after string) (page[T], error)) ([]T, error) {
	var all []T
	for range maxPages {
		p, err := next(after)
		if err != nil {
			return nil, err
		}
		all = append(all, p.Nodes...)
		if !p.PageInfo.HasNextPage {
			return all, nil
		}
		after = p.PageInfo.EndCursor
	}
	return nil, fmt.Errorf("GitHub's list did not end within %d pages", maxPages)
}
