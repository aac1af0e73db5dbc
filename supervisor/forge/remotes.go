package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// Remote is a git remote that is a repository on GitHub.
type Remote struct {
	Name string
	Repo Repo
	// Address is what to fetch it from: its name, unless its pushes go elsewhere than its fetches.
	Address string
}

// Route is the way of a pull request: from a branch that is pushed to Head, to the branch Onto of Base.
type Route struct {
	Base, Head Remote
	Onto       string
}

// FindRoute returns the route of the work for a local branch. It finds a missing gh, login, remote or right to push.
func FindRoute(ctx context.Context, checkout git.Checkout, branch string) (Route, error) {
	repo, err := Locate(ctx, checkout.Root)
	if err != nil {
		return Route{}, err
	}
	listed, err := checkout.Git(ctx, "remote", "-v")
	if err != nil {
		return Route{}, err
	}
	setting := func(key string) string {
		value, _ := checkout.Git(ctx, "config", "--get", key) // It fails if there is none.
		return value
	}
	tracked := setting("branch." + branch + ".remote")
	base, err := baseRemote(ctx, repo, remotes(listed, "(fetch)", tracked))
	if err != nil {
		return Route{}, err
	}
	candidates := remotes(listed, "(push)", tracked)
	// Any other remote may be a colleague's fork.
	own := []string{tracked, "origin", base.Name}
	if chosen := cmp.Or(setting("branch."+branch+".pushRemote"), setting("remote.pushDefault")); chosen != "" {
		own = []string{chosen}
	}
	candidates = slices.DeleteFunc(candidates, func(r Remote) bool { return !slices.Contains(own, r.Name) })
	if len(candidates) == 0 {
		return Route{}, contracts.Refusef("git pushes to %s, which is no remote on GitHub; name one in remote.pushDefault",
			own[len(own)-1])
	}
	route := Route{Base: base, Onto: branch}
	if upstream, ok := strings.CutPrefix(setting("branch."+branch+".merge"), "refs/heads/"); ok && tracked != "." {
		route.Onto = upstream
	}
	route.Head, err = headRemote(ctx, repo, candidates)
	return route, err
}

// remotes reads `git remote -v`. The tracked one comes first, and then origin, as they do for `git push`.
func remotes(listed, direction, tracked string) (found []Remote) {
	for line := range strings.Lines(listed) {
		words := strings.Fields(line)
		if len(words) < 3 || words[2] != direction {
			continue
		}
		address := words[1]
		if strings.Contains("\n"+listed, "\n"+words[0]+"\t"+address+" (fetch)") {
			address = words[0]
		}
		if repo, ok := parseRepo(words[1]); ok {
			found = append(found, Remote{words[0], repo, address})
		}
	}
	rank := func(r Remote) int { return slices.Index([]string{tracked, "origin", r.Name}, r.Name) }
	slices.SortStableFunc(found, func(a, b Remote) int { return rank(a) - rank(b) })
	return found
}

func baseRemote(ctx context.Context, repo Repo, candidates []Remote) (Remote, error) {
	exact := slices.IndexFunc(candidates, func(r Remote) bool { return r.Repo == repo })
	if exact >= 0 {
		return candidates[exact], nil
	}
	// A remote may have an alias for the host, or a name that the repository had earlier.
	for _, r := range candidates {
		r.Repo.Host = repo.Host
		now, _, err := r.Repo.access(ctx)
		if err == nil && now.Is(repo) {
			return Remote{r.Name, repo, r.Address}, nil
		} else if err != nil && !contracts.Is[contracts.BadInput](err) {
			return Remote{}, err
		}
	}
	return Remote{}, contracts.Refusef("gh takes %s for the project, and it is no remote here; run `git remote add upstream URL`", repo)
}

func headRemote(ctx context.Context, repo Repo, candidates []Remote) (Remote, error) {
	for _, r := range candidates {
		r.Repo.Host = repo.Host
		now, readOnly, err := r.Repo.access(ctx)
		if err != nil || !readOnly {
			return Remote{r.Name, now, r.Address}, err
		}
	}
	return Remote{}, contracts.Refusef("you may not push to %s, and git pushes to no fork of it; "+
		"run `gh repo fork --remote`, or name your fork with `git config remote.pushDefault REMOTE`", repo)
}
