package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"delegate/journal/plaintext"
)

// The states of a review that matter here.
const (
	approved         = "APPROVED"
	changesRequested = "CHANGES_REQUESTED"
	commented        = "COMMENTED"
	pending          = "PENDING"
)

// maxComment bounds one comment, in characters.
const maxComment = 4000

// review carries GitHub's own word on its author's right to push. An author's association does not tell
// that, and the list of permissions is closed to a user who works from a fork.
type review struct {
	ID, State, Body           string
	IsMinimized               bool
	Author                    struct{ Login string }
	AuthorCanPushToRepository bool
}

type thread struct {
	ID, Path               string
	Line, OriginalLine     int
	IsResolved, IsOutdated bool
	Comments               page[comment]
}

type comment struct {
	Body              string
	IsMinimized       bool
	Author            struct{ Login string }
	PullRequestReview review
}

const (
	ofPull = `($owner: String!, $name: String!, $number: Int!, $after: String) {
	repository(owner: $owner, name: $name) { pullRequest(number: $number) { `
	commentFields = `nodes { body isMinimized author { login } pullRequestReview { state authorCanPushToRepository } } ` + pageInfo

	reviewsQuery = `query Reviews` + ofPull + `list: reviews(first: 100, after: $after) {
		nodes { id state body isMinimized author { login } authorCanPushToRepository } ` + pageInfo + ` } } } }`
	threadsQuery = `query Threads` + ofPull + `list: reviewThreads(first: 100, after: $after) {
		nodes { id path line originalLine isResolved isOutdated comments(first: 20) { ` + commentFields + ` } } ` + pageInfo + ` } } } }`
	repliesQuery = `query Replies($id: ID!, $after: String) { repository: node(id: $id) {
		... on PullRequestReviewThread { comments(first: 100, after: $after) { ` + commentFields + ` } } } }`
)

// listOf reads all of the list that a query of a pull request names "list".
func listOf[T any](ctx context.Context, r Repo, number int, text string) ([]T, error) {
	return readAll("", func(after string) (page[T], error) {
		reply, err := query[struct{ PullRequest struct{ List page[T] } }](ctx, r, text, variables{Number: number, After: after})
		return reply.PullRequest.List, err
	})
}

// addReviews adds what reviews say in general. Nobody can resolve that, so it is open until it is answered or its author approves.
func (f *Feedback) addReviews(ctx context.Context, r Repo, number int, answered []string) error {
	reviews, err := listOf[review](ctx, r, number, reviewsQuery)
	for i, v := range reviews {
		approves := func(later review) bool { return later.State == approved && later.Author == v.Author }
		open := (v.State == changesRequested || v.State == commented) && !v.IsMinimized
		switch {
		case !open || slices.Contains(answered, v.ID) || slices.ContainsFunc(reviews[i:], approves):
		case strings.TrimSpace(v.Body) == "":
			f.Reviews = append(f.Reviews, v.ID)
		case !v.AuthorCanPushToRepository:
			f.Strangers++
		case f.add("Review by " + v.Author.Login + ":\n" + plaintext.Cut(masked(v.Body), maxComment)):
			f.Reviews = append(f.Reviews, v.ID)
			f.Comments++
		default:
			f.MoreComments++
		}
	}
	return err
}

// addThreads adds the comments on lines, in threads that are not resolved.
func (f *Feedback) addThreads(ctx context.Context, r Repo, number int) error {
	threads, err := listOf[thread](ctx, r, number, threadsQuery)
	if err != nil {
		return err
	}
	for _, t := range threads {
		if t.IsResolved {
			continue
		}
		comments, err := r.commentsOf(ctx, t)
		if err != nil {
			return err
		}
		for _, c := range comments {
			switch {
			case c.IsMinimized || c.PullRequestReview.State == pending:
			case !c.PullRequestReview.AuthorCanPushToRepository:
				f.Strangers++
			case f.add("Comment by " + c.Author.Login + " on " + t.place() + ":\n" + plaintext.Cut(masked(c.Body), maxComment)):
				f.Comments++
			default:
				f.MoreComments++
			}
		}
	}
	return nil
}

func (r Repo) commentsOf(ctx context.Context, t thread) ([]comment, error) {
	if !t.Comments.PageInfo.HasNextPage {
		return t.Comments.Nodes, nil
	}
	rest, err := readAll(t.Comments.PageInfo.EndCursor, func(after string) (page[comment], error) {
		reply, err := query[thread](ctx, r, repliesQuery, variables{ID: t.ID, After: after})
		return reply.Comments, err
	})
	return slices.Concat(t.Comments.Nodes, rest), err
}

func (t thread) place() string {
	path := oneLine(t.Path)
	switch {
	case t.IsOutdated && t.OriginalLine > 0:
		return fmt.Sprintf("%s, line %d of an earlier version", path, t.OriginalLine)
	case t.Line > 0:
		return fmt.Sprintf("%s, line %d", path, t.Line)
	}
	return path
}
