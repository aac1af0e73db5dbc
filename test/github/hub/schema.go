package hub

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// execute answers a query, with the names that GitHub's schema has.
func (h *Hub) execute(asked []selection) (body string) {
	defer func() {
		if mistake := recover(); mistake != nil {
			body = fmt.Sprintf(`{"errors": [{"message": %q}]}`, mistake)
		}
	}()
	h.missing = false
	data := object("Query", fields{"repository": h.repository, "node": h.node})(selection{fields: asked})
	if h.missing {
		return `{"data": ` + data + `, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to what was named."}]}`
	}
	return `{"data": ` + data + `}`
}

func (h *Hub) notFound(selection) string {
	h.missing = true
	return null
}

func (h *Hub) repository(s selection) string {
	repo := s.args["owner"] + "/" + s.args["name"]
	if !h.exists(repo) {
		return h.notFound(s)
	}
	permission := "WRITE"
	if slices.Contains(h.ReadOnly, repo) {
		permission = "READ"
	}
	return object("Repository", fields{
		"url": scalar(URL(repo)), "name": scalar(s.args["name"]), "owner": user(s.args["owner"]), "viewerPermission": scalar(permission),
		"label": h.label, "issueOrPullRequest": h.numbered, "pullRequest": h.numbered,
		"pullRequests": func(s selection) string {
			other := func(p *Pull) bool { return !strings.HasSuffix(p.Head, ":"+s.args["headRefName"]) }
			from := slices.DeleteFunc(slices.Clone(h.Pulls), other)
			if s.args["direction"] == "DESC" {
				slices.Reverse(from)
			}
			return connection(from, h.pullObject)(s)
		},
	})(s)
}

func user(login string) value { return object("User", fields{"login": scalar(login)}) }

func named(name string) value { return object("Named", fields{"name": scalar(name)}) }

func (h *Hub) numbered(s selection) string {
	number, _ := strconv.Atoi(s.args["number"])
	if i := slices.IndexFunc(h.Issues, func(i Issue) bool { return i.Number == number }); i >= 0 {
		return h.issueObject(h.Issues[i])(s)
	}
	if p := h.pull(number); p != nil {
		return h.pullObject(p)(s)
	}
	return h.notFound(s)
}

func (h *Hub) label(s selection) string {
	labelled := slices.DeleteFunc(slices.Clone(h.Issues), func(i Issue) bool {
		return !slices.ContainsFunc(i.Labels, func(name string) bool { return strings.EqualFold(name, s.args["name"]) })
	})
	if len(labelled) == 0 {
		return null
	}
	return object("Label", fields{"issues": func(s selection) string {
		wanted := slices.DeleteFunc(labelled, func(i Issue) bool { return i.Closed && s.args["states"] == "OPEN" })
		return connection(wanted, h.issueObject)(s)
	}})(s)
}

func (h *Hub) issueObject(i Issue) value {
	state := "OPEN"
	if i.Closed {
		state = "CLOSED"
	}
	return object("Issue", fields{
		"number": scalar(i.Number), "title": scalar(i.Title), "body": scalar(i.Body), "state": scalar(state),
		"url": scalar(URL(h.Main) + "/issues/" + strconv.Itoa(i.Number)), "labels": connection(i.Labels, named),
	})
}

func (h *Hub) pullObject(p *Pull) value {
	source, _ := h.Source(p)
	head := h.head(p)
	mergeable, merge := "MERGEABLE", nothing
	if p.Conflicts {
		mergeable = "CONFLICTING"
	}
	if p.MergeCommit != "" {
		merge = object("Commit", fields{"oid": scalar(p.MergeCommit)})
	}
	review := func(i int) value { return h.reviewObject(fmt.Sprintf("review-%d-%d", p.Number, i), p.Reviews[i]) }
	return object("PullRequest", fields{
		"number": scalar(p.Number), "url": scalar(p.url(h.Main)), "body": scalar(p.Body), "state": scalar(p.State),
		"mergeable": scalar(mergeable), "mergeCommit": merge, "headRefOid": scalar(head),
		"headRepository": object("Repository", fields{"nameWithOwner": scalar(source)}),
		"commits": connection([]string{head}, func(commit string) value {
			return object("PullRequestCommit", fields{"commit": object("Commit", fields{"statusCheckRollup": rollup(p.Checks[commit])})})
		}),
		"reviews":       connection(indexes(p.Reviews), review),
		"reviewThreads": connection(indexes(p.Threads), func(i int) value { return h.threadObject(p, i) }),
		"latestOpinionatedReviews": func(s selection) string {
			opinion := func(r Review) bool { return r.State == "APPROVED" || r.State == "CHANGES_REQUESTED" }
			return connection(slices.DeleteFunc(indexes(p.Reviews), func(i int) bool {
				r := p.Reviews[i]
				replaces := func(later Review) bool { return later.Author == r.Author && opinion(later) }
				replaced := slices.ContainsFunc(p.Reviews[i+1:], replaces)
				return !opinion(r) || replaced || s.args["writersOnly"] == "true" && !slices.Contains(h.Writers, r.Author)
			}), review)(s)
		},
	})
}

func indexes[T any](list []T) (all []int) {
	for i := range list {
		all = append(all, i)
	}
	return all
}

func rollup(checks []Check) value {
	has := func(conclusion string) bool {
		return slices.ContainsFunc(checks, func(c Check) bool { return c.Conclusion == conclusion })
	}
	state := "SUCCESS"
	switch {
	case len(checks) == 0:
		return nothing
	case has("FAILURE"):
		state = "FAILURE"
	case has(""):
		state = "PENDING"
	}
	return object("StatusCheckRollup", fields{"state": scalar(state), "contexts": connection(checks, checkObject)})
}

func checkObject(c Check) value {
	if c.ID == 0 {
		state := cmp.Or(c.Conclusion, "PENDING")
		return object("StatusContext", fields{"context": scalar(c.Name), "state": scalar(state), "description": scalar(c.Log)})
	}
	return object("CheckRun", fields{
		"databaseId": scalar(c.ID), "name": scalar(c.Name), "conclusion": scalar(c.Conclusion), "summary": nothing,
		"checkSuite": object("CheckSuite", fields{"workflowRun": object("WorkflowRun", fields{"workflow": named("CI")})}),
	})
}

// reviewObject calls everyone a member, as GitHub does those of an organisation who may only read.
func (h *Hub) reviewObject(id string, r Review) value {
	return object("PullRequestReview", fields{
		"id": scalar(id), "state": scalar(cmp.Or(r.State, "COMMENTED")), "body": scalar(r.Body), "isMinimized": scalar(false),
		"author": user(r.Author), "authorAssociation": scalar("MEMBER"),
		"authorCanPushToRepository": scalar(slices.Contains(h.Writers, r.Author)),
	})
}

func (h *Hub) threadObject(p *Pull, i int) value {
	t := p.Threads[i]
	return object("PullRequestReviewThread", fields{
		"id": scalar(fmt.Sprintf("thread-%d-%d", p.Number, i)), "path": scalar(t.Path), "line": scalar(t.Line),
		"originalLine": scalar(t.Line), "isResolved": scalar(t.Resolved), "isOutdated": scalar(false),
		"comments": connection(t.Comments, func(c Review) value {
			return object("PullRequestReviewComment", fields{
				"body": scalar(c.Body), "isMinimized": scalar(false), "author": user(c.Author), "pullRequestReview": h.reviewObject("", c),
			})
		}),
	})
}

func (h *Hub) node(s selection) string {
	var number, i int
	if _, err := fmt.Sscanf(s.args["id"], "thread-%d-%d", &number, &i); err != nil {
		return h.notFound(s)
	}
	return h.threadObject(h.pull(number), i)(s)
}
