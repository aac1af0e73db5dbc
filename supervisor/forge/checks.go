package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const (
	// maxLogs bounds the downloads: the jobs of a matrix mostly fail alike.
	maxLogs = 5
	// maxLog is how many bytes of a log's end are kept.
	maxLog = 5000
)

// check is a job of GitHub Actions, another app's check, or a commit's status.
type check struct {
	DatabaseID                int64
	Name, Conclusion, Summary string
	// State stands for Conclusion in a commit's status.
	State      string
	CheckSuite struct {
		WorkflowRun *struct{ Workflow struct{ Name string } }
	}
}

const checksQuery = `query Checks` + ofPull + `commits(last: 1) { nodes { commit { statusCheckRollup {
	contexts(first: 100, after: $after) { nodes {
		... on CheckRun { databaseId name conclusion summary checkSuite { workflowRun { workflow { name } } } }
		... on StatusContext { name: context state summary: description } } ` + pageInfo + ` } } } } } } } }`

func (c check) title() string {
	if run := c.CheckSuite.WorkflowRun; run != nil {
		return run.Workflow.Name + " / " + c.Name
	}
	return c.Name
}

// failed leaves out a cancelled job, which is mostly the sibling of one that failed.
func (c check) failed() bool {
	return slices.Contains([]string{"FAILURE", "TIMED_OUT", "STARTUP_FAILURE", "ERROR"}, c.Conclusion+c.State)
}

// addChecks adds the checks that fail on the newest commit.
func (f *Feedback) addChecks(ctx context.Context, r Repo, number int) error {
	checks, err := readAll("", func(after string) (contexts page[check], err error) {
		reply, err := query[struct{ PullRequest Pull }](ctx, r, checksQuery, variables{Number: number, After: after})
		for _, last := range reply.PullRequest.Commits.Nodes {
			contexts = last.Commit.StatusCheckRollup.Contexts
		}
		return contexts, err
	})
	if err != nil {
		return err
	}
	for _, c := range checks {
		rerun := func(other check) bool { return other.DatabaseID > c.DatabaseID && other.title() == c.title() }
		if !c.failed() || slices.ContainsFunc(checks, rerun) {
			continue
		}
		if f.Checks == maxLogs {
			f.MoreChecks++
			continue
		}
		said := plaintext.Cut(masked(c.Summary), maxComment)
		if c.CheckSuite.WorkflowRun != nil {
			said, err = r.logEnd(ctx, c.DatabaseID)
		}
		if contracts.Is[contracts.BadInput](err) {
			said, err = "Its log cannot be had: it may have expired.", nil
			f.LostLogs++
		}
		if err != nil {
			return err
		}
		f.Checks++
		f.add("Failed check " + oneLine(c.title()) + ":\n" + said)
	}
	return nil
}

// logEnd returns what a job printed up to its last error. Unlike `gh run view`, it need not wait for the other jobs.
func (r Repo) logEnd(ctx context.Context, job int64) (string, error) {
	var tail plaintext.Tail
	args := []string{"api", "--hostname=" + r.Host, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", r, job)}
	// A new gh prints a coloured log only with this flag, which an old one does not know.
	err := gh(ctx, "/", nil, &tail, append(args, "--allow-escape-sequences")...)
	if err != nil && strings.Contains(err.Error(), "unknown flag") {
		err = gh(ctx, "/", nil, &tail, args...)
	}
	var lines []string
	end := 0
	for line := range strings.Lines(strings.TrimPrefix(string(tail), "\ufeff")) {
		stamp, rest, _ := strings.Cut(line, " ")
		if _, err := time.Parse(time.RFC3339, stamp); err == nil {
			line = rest
		}
		lines = append(lines, line)
		if strings.HasPrefix(line, "##[error]") {
			end = len(lines)
		}
	}
	if end > 0 {
		lines = lines[:end]
	}
	log := masked(strings.Join(lines, ""))
	if len(log) > maxLog {
		log = "…" + strings.ToValidUTF8(log[len(log)-maxLog:], "")
	}
	return log, err
}
