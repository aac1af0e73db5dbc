// Package work turns a sentence, a backlog or some issues into a plan of items, and starts it.
// It decides nothing once the flow has begun.
package work

import (
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

// Request asks for work. Its keys are the flags of `work`.
type Request struct {
	Task     *string  `json:"task,omitempty" jsonschema:"what to do; the agent knows nothing else"`
	TaskFile *string  `json:"task_file,omitempty"`
	Backlog  string   `json:"backlog,omitempty"`
	Issue    []string `json:"issue,omitempty"`
	Label    []string `json:"label,omitempty"`
	Resume   string   `json:"resume,omitempty"`
	FromPR   bool     `json:"from_pr,omitempty"`

	Agent       []string `json:"agent,omitempty"`
	Harness     []string `json:"harness,omitempty"`
	Review      []string `json:"review,omitempty"`
	Retries     *int     `json:"retries,omitempty"`
	Concurrency *int     `json:"concurrency,omitempty"`

	Budget  *string            `json:"budget,omitempty"`
	Until   string             `json:"until,omitempty"`
	OnLimit string             `json:"on_limit,omitempty"`
	MaxWait *contracts.Seconds `json:"max_wait,omitempty"`
	Notify  *string            `json:"notify,omitempty"`

	WithChanges bool   `json:"with_changes,omitempty"`
	Land        bool   `json:"land,omitempty"`
	Cwd         string `json:"cwd,omitempty"`
	On          string `json:"on,omitempty"`
	DryRun      bool   `json:"dry_run,omitempty"`
	NoVerify    bool   `json:"no_verify,omitempty"`
	contracts.Layer

	// BacklogText is what the front end has read from Backlog. It has put TaskFile's text in Task.
	BacklogText string `json:"-"`
	// Cleared is as in a run's request.
	Cleared []string `json:"-"`
}

// The options of a run that `work` takes. A builder's would be wrong for a reviewer, who has a model and orders of its own.
const (
	planOptions = `verify no_verify verify_timeout verify_overlap prove allow_test_changes tests protect repo setup teardown
		timeout startup_timeout idle_timeout clean_env keep_env memory on`
	builderOptions = "model effort harness_arg constraint confine allow_write"
)

// Options lists the rows of the table of options that `work` takes.
func Options() []*options.Option { return optionsIn(builderOptions + " " + planOptions) }

func optionsIn(names string) []*options.Option {
	wanted := strings.Fields(names)
	return slices.DeleteFunc(slices.Clone(options.All()), func(o *options.Option) bool { return !slices.Contains(wanted, o.Name) })
}

const (
	defaultRetries = 2
	// MaxText bounds a task or a backlog, which must fit in a plan.
	MaxText = document.MaxBytes
)

// check refuses what is wrong whatever the config and the repository hold.
func (r *Request) check() error {
	listed := r.Backlog != "" || len(r.Issue)+len(r.Label) > 0
	switch {
	case r.FromPR:
		return contracts.Refusef("--from-pr needs the work whose pull request it reads; add --resume ID")
	case r.Task == nil && !listed:
		return contracts.Refusef(`there is nothing to do; give a task, as in delegate work "Fix the flaky test", or --backlog FILE`)
	case r.Task != nil && listed:
		return contracts.Refusef("a task cannot join --backlog, --issue or --label; drop it, or give every item a --constraint")
	case contracts.Value(r.Retries) < 0 || contracts.Value(r.Retries) > plan.MaxRetries:
		return contracts.Refusef("--retries is %d; give 0 to %d", *r.Retries, plan.MaxRetries)
	case r.Concurrency != nil && (*r.Concurrency < 1 || *r.Concurrency > plan.MaxTasks):
		return contracts.Refusef("-j is %d; give 1 to %d", *r.Concurrency, plan.MaxTasks)
	case r.MaxWait != nil && *r.MaxWait == 0:
		return contracts.Refusef("--max-wait is 0; give a time above 0, or --on-limit stop")
	case r.Task != nil:
		return checkTask(*r.Task)
	}
	return nil
}

func checkTask(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return contracts.Refusef("the task is empty; say what is to be done")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return contracts.Refusef("the task holds a NUL byte, or is not UTF-8; give plain text")
	}
	return nil
}

// runOptions returns the checked options of its runs.
func (r *Request) runOptions() (contracts.Request, error) {
	run := contracts.Request{On: r.On, Layer: r.Layer, NoVerify: r.NoVerify, Cleared: r.Cleared}
	if err := options.FoldOpposites(&run); err != nil {
		return run, err
	}
	// In a plan an empty command is none, and the config's would run.
	if slices.Contains(r.Cleared, "setup") {
		run.Setup = "true"
	}
	if slices.Contains(r.Cleared, "teardown") {
		run.Teardown = "true"
	}
	if err := options.Check(&run); err != nil {
		return run, err
	}
	// The plan may be run from anywhere.
	run.Repo = slices.Clone(run.Repo)
	document.ResolveRepos(".", run.Repo)
	return run, nil
}
