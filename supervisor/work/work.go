package work

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow/create"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
	"delegate/supervisor/run"
	"delegate/supervisor/space/include"
)

// Outcome is what came of a request.
type Outcome struct {
	Plan string
	// Titles are those of its items.
	Titles []string
	// Started is nil after a dry run.
	Started  *contracts.FlowStarted
	Warnings []string
	// Superseded has the ids of earlier tries at its items that left no work.
	Superseded []string
}

// PlanJSON is the plan as JSON, which is a plan too.
func (o *Outcome) PlanJSON() ([]byte, error) {
	root, err := document.Parse("plan", "plan", o.Plan)
	if err != nil {
		return nil, err
	}
	return journal.Encode(json.RawMessage(root.JSON()))
}

// work is a request on its way to a plan.
type work struct {
	Request
	Outcome
	store    journal.Store
	config   *config.Config
	dir      string
	checkout git.Checkout
	// run has the options of its runs.
	run       contracts.Request
	builders  []builder
	reviewers []string
	tasks     int
	// repos has the further repositories.
	repos []contracts.Repo
}

func (w *work) warn(format string, args ...any) {
	w.Warnings = append(w.Warnings, fmt.Sprintf(format, args...))
}

// Start writes the plan for a request, and unless that is a dry run starts its flow.
func Start(ctx context.Context, store journal.Store, req Request) (*Outcome, error) {
	w := &work{Request: req, store: store}
	if err := w.read(ctx); err != nil {
		return nil, err
	}
	items, err := w.findItems(ctx)
	if err != nil {
		return nil, err
	}
	if w.Task == nil && !w.DryRun {
		lock, err := w.lockBacklogs(ctx)
		if err != nil {
			return nil, err
		}
		defer lock.Release()
	}
	if w.Task == nil {
		if items, err = w.skipStarted(items); err != nil {
			return nil, err
		}
	}
	if w.Plan, err = w.writePlan(items); err != nil {
		return nil, err
	}
	for _, it := range items {
		w.Titles = append(w.Titles, it.Title)
	}
	start := contracts.FlowRequest{PlanText: w.Plan, Cwd: w.Cwd, Live: true}
	if err := w.checkPlan(ctx, start); err != nil {
		return nil, err
	}
	w.tellUncommitted(ctx)
	if w.DryRun {
		return &w.Outcome, nil
	}
	if w.Started, err = create.FromPlan(ctx, store, start, w.config); err != nil {
		return nil, err
	}
	w.Started.Warnings = append(w.Warnings, w.Started.Warnings...)
	return &w.Outcome, nil
}

// read checks the request, and finds its repository, config and agents.
func (w *work) read(ctx context.Context) (err error) {
	if err := w.check(); err != nil {
		return err
	}
	if w.run, err = w.runOptions(); err != nil {
		return err
	}
	if w.dir, err = options.RealDir("--cwd", cmp.Or(w.Cwd, ".")); err != nil {
		return err
	}
	var inGit bool
	if w.checkout, inGit = git.Locate(w.dir); !inGit {
		return contracts.Refusef("work is done in a space, which needs a git repository, and %s is in none; "+
			"run inside one, or use `delegate run`", w.dir)
	}
	head, err := w.checkout.Commit(ctx, "HEAD")
	if err != nil {
		return err
	} else if head == "" {
		return contracts.Refusef("work starts from a commit, and %s has none yet; commit first", w.checkout.Root)
	}
	if w.config, err = run.LoadConfig(w.Cwd); err != nil {
		return err
	}
	return w.findAgents()
}

// checkPlan reads the plan as the flow will, to learn what its agents and its checks come to.
func (w *work) checkPlan(ctx context.Context, start contracts.FlowRequest) error {
	p, err := plan.Load(&start, w.config)
	if err == nil {
		w.repos, err = p.FindRepos(ctx, w.dir)
	}
	if err != nil {
		return contracts.Refusef("%s", withoutPlace(err.Error()))
	}
	unchecked := slices.ContainsFunc(p.Plan.Tasks, func(t contracts.Task) bool {
		return strings.HasPrefix(t.Name, "build.") && len(t.Verify) == 0
	})
	switch {
	case unchecked && contracts.Value(w.Prove):
		return contracts.Refusef("--prove runs the checks on other trees, and there is no check; add --verify CMD, or drop --prove")
	case unchecked:
		w.warn("there is no check, so nothing will be verified; give --verify CMD, or let `delegate init` put one in the config")
	}
	err = w.checkAgents(ctx, &p.Plan)
	if !w.DryRun {
		return err
	}
	w.Warnings = append(w.Warnings, p.Warnings...)
	if err != nil {
		w.warn("%v", err)
	}
	return nil
}

// withoutPlace drops the line and column of a plan that the user has never seen.
func withoutPlace(message string) string {
	place, rest, found := strings.Cut(message, ": ")
	if found && strings.HasPrefix(place, "plan:") {
		return rest
	}
	return message
}

func (w *work) tellUncommitted(ctx context.Context) {
	if w.WithChanges {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, git.ProbeLimit)
	defer cancel()
	var paths []string
	for _, repo := range append([]contracts.Repo{{}}, w.repos...) {
		checkout, _ := git.At(repo.From(w.checkout.Root))
		out, err := checkout.Git(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
		if err != nil {
			w.warn("work starts from HEAD, and git cannot say whether that leaves out uncommitted changes: %v", err)
			return
		}
		for _, record := range git.SplitNames(out) {
			paths = append(paths, string(record[min(3, len(record)):].At(git.Name(repo.Prefix))))
		}
	}
	// These are read from the checkout, so they count as they are.
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == config.FileName || path == include.File })
	if len(paths) > 0 {
		w.warn("work starts from HEAD, without your uncommitted changes (%s); --with-changes takes them along", plaintext.Some(paths))
	}
}
