// Package create makes a flow: from a plan, empty, or around finished work. It also rehearses one.
package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
)

// FromPlan creates a flow from a plan and returns once its supervisor has taken it over.
func FromPlan(ctx context.Context, store journal.Store, req contracts.FlowRequest, c *config.Config) (*contracts.FlowStarted, error) {
	p, err := plan.Load(&req, c)
	if err != nil {
		return nil, err
	}
	return build(ctx, store, p, &req, c.Env, false, nil)
}

// ByHand creates a flow with no tasks and no process, for a coordinator to drive.
// settings holds the plan's top-level keys.
func ByHand(ctx context.Context, store journal.Store, settings plan.Values, req contracts.FlowRequest,
	c *config.Config) (*contracts.FlowStarted, error) {
	p, err := plan.ReadNew(settings, &req, c)
	if err != nil {
		return nil, err
	}
	return build(ctx, store, p, &req, nil, true, nil)
}

// newMeta checks where a flow is to run.
func newMeta(ctx context.Context, store journal.Store, p *plan.Checked, req *contracts.FlowRequest) (*contracts.FlowMeta, error) {
	caller, err := run.FindCaller(store)
	if err != nil {
		return nil, err
	}
	m := &contracts.FlowMeta{
		Format: contracts.FlowFormat, FlowID: journal.NewID(journal.FlowKind, time.Now()), StartedAt: contracts.Now(),
		CallerRunID: caller.RunID, CallerDepth: caller.Depth, Plan: p.Plan,
	}
	if m.Cwd, err = options.RealDir("--cwd", cmp.Or(req.Cwd, ".")); err != nil {
		return nil, err
	}
	// Or the checks on the merged result would find it out, after all the work.
	if _, _, err := launch.FindShell(contracts.Value(p.Plan.Shell)); err != nil && p.Plan.Host == "" {
		return nil, err
	}
	checkout, inGit := git.Locate(m.Cwd)
	m.Checkout = checkout.Root
	switch {
	case !inGit && p.Plan.Against != "":
		return nil, contracts.Refusef("--against needs a git repository, and %s is in none", m.Cwd)
	case !inGit && p.Plan.Workspace == contracts.Shared:
		return m, cmp.Or(plan.CheckOutsideGit(&p.Plan, m.Cwd), checkCaller(store, m))
	case p.Plan.Workspace == contracts.Shared:
		return m, checkCaller(store, m)
	case !inGit:
		return nil, contracts.Refusef("tasks work in spaces, which need a git repository, and %s is in none; run inside one, "+
			"or set `workspace: shared`", m.Cwd)
	}
	commits, err := checkout.Resolve(ctx, cmp.Or(req.Base, "HEAD"))
	switch {
	case err != nil:
		return nil, err
	case commits[0] == "" && req.Base != "":
		return nil, contracts.Refusef("--base %q names no commit; give a branch, tag or commit of %s", req.Base, m.Checkout)
	case commits[0] == "":
		return nil, contracts.Refusef("spaces start from a commit, and %s has none yet; commit first, or set `workspace: shared`",
			m.Checkout)
	case req.Base != "" && p.Plan.Against != "":
		return nil, contracts.Refusef("--against reviews the tree that you see, which --base would leave out; drop --base")
	}
	m.Base = commits[0]
	m.Branch = checkout.BranchFor(ctx, req.Base)
	if p.Plan.Land && m.Branch == "" {
		return nil, contracts.Refusef("HEAD is detached, so there is no branch to land on; switch to one, or do without landing")
	}
	m.Repos, err = p.FindRepos(ctx, m.Checkout)
	return m, err
}

// checkCaller refuses a shared flow whose tasks would queue behind the run that
// is starting it, and that may be waiting for it.
func checkCaller(store journal.Store, m *contracts.FlowMeta) error {
	if m.CallerRunID == "" {
		return nil
	}
	folder := store.Folder(m.CallerRunID)
	h, _ := run.Open(folder) // A caller that is not in this store holds no place in its queue.
	if h == nil || run.Finished(folder) {
		return nil
	}
	caller := h.Metadata()
	place := cmp.Or(contracts.Value(caller.Space).Path, caller.Checkout, caller.Cwd)
	taskWrites := slices.ContainsFunc(m.Plan.Tasks, func(t contracts.Task) bool { return !t.ReadOnly() })
	writes := caller.Permission != contracts.Sandbox || len(m.Plan.Verify) > 0 || taskWrites
	if writes && place == cmp.Or(m.Checkout, m.Cwd) {
		return contracts.Refusef("the tasks of a shared workspace would wait for ever for %s, the run that is calling; "+
			"set `workspace: isolated`", m.CallerRunID)
	}
	return nil
}

// saveChange stores the change that a flow is to review. A read-only repository is there only to be read beside it.
func saveChange(ctx context.Context, store journal.Store, m *contracts.FlowMeta, dir string) (warnings []string, err error) {
	var all change.Set
	for _, repo := range m.AllRepos() {
		if repo.ReadOnly {
			continue
		}
		prefix, root, ref := git.Name(repo.Prefix), repo.From(m.Checkout), m.Plan.Against
		if c, _ := git.At(root); prefix != "" {
			if commit, err := c.Commit(ctx, ref); err != nil {
				return nil, err
			} else if commit == "" {
				const lacks = "%q names no commit in %q, so only what is uncommitted there is reviewed"
				warnings = append(warnings, fmt.Sprintf(lacks, ref, prefix))
				ref = repo.Base
			}
		}
		part, err := gitstate.Against(ctx, root, ref, gitstate.RepoStore(dir, prefix), []string{string(store)})
		if err != nil {
			return nil, err
		}
		all = all.With(prefix, part)
	}
	if len(all.Paths()) == 0 {
		return nil, contracts.Refusef("there is nothing to review: the change since %q is empty; name an earlier ref with --against",
			m.Plan.Against)
	}
	if len(all.Repos) > 0 {
		err = all.Save(dir)
	}
	return warnings, err
}

func build(ctx context.Context, store journal.Store, p *plan.Checked, req *contracts.FlowRequest,
	env map[string][]string, byHand bool, adopted *Adopted) (*contracts.FlowStarted, error) {
	m, err := newMeta(ctx, store, p, req)
	if err != nil {
		return nil, err
	}
	m.ByHand = byHand
	if adopted != nil {
		m.Branch, m.Repos = cmp.Or(adopted.Branch, m.Branch), adopted.Repos
	}
	if len(m.Repos) > 0 {
		m.Format = contracts.ReposFlowFormat
	}
	if err := admitHosts(ctx, m); err != nil {
		return nil, err
	}
	err = run.PrepareStore(ctx, store)
	if err == nil && m.Checkout != "" {
		err = program.CheckGit(ctx, store)
	}
	if err != nil {
		return nil, err
	}
	draft, err := store.NewDraft(m.FlowID)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	gaps, err := saveTrees(ctx, store, m, draft, req.Base != "")
	if err != nil {
		return nil, err
	}
	if err := writeFiles(m, draft, adopted); err != nil {
		return nil, fmt.Errorf("cannot create the flow: %w", err)
	}
	// Only now, since nothing would remove the ref of a flow that a kill has kept from appearing.
	if err := patches.KeepBase(ctx, m); err != nil {
		patches.DropBase(context.WithoutCancel(ctx), m)
		draft.Close()
		return nil, errors.Join(err, store.Remove(draft.Folder))
	}
	started := &contracts.FlowStarted{FlowID: m.FlowID, State: contracts.Open, FlowDir: string(draft.Folder)}
	started.Warnings = append(p.Warnings, gaps...)
	if byHand {
		return started, nil
	}
	failpoint.At("flow_revealed")
	started.State = contracts.Running
	started.Warnings = append(started.Warnings, budgetWarnings(&m.Plan)...)
	return started, flow.Spawn(draft.Folder, env)
}

// saveTrees keeps what the user sees now, so that no later edit changes what a
// task starts from. It returns what could not be kept.
func saveTrees(ctx context.Context, store journal.Store, m *contracts.FlowMeta, draft *journal.Draft,
	clean bool) (gaps []string, err error) {
	if m.Plan.Against != "" {
		gaps, err = saveChange(ctx, store, m, draft.Path(patches.AgainstDir))
	}
	if err != nil || m.Plan.Workspace == contracts.Shared || clean {
		return gaps, err
	}
	start, err := gitstate.CaptureAll(ctx, m.Checkout, m.AllRepos(), draft.Path(patches.StartDir), []string{string(store)}, nil)
	return append(gaps, start.Gaps...), err
}

func writeFiles(m *contracts.FlowMeta, draft *journal.Draft, adopted *Adopted) error {
	if err := os.Mkdir(draft.Path(patches.Dir), journal.DirMode); err != nil {
		return err
	}
	if err := draft.Write(mail.File, nil); err != nil {
		return err
	}
	created := contracts.FlowEntry{T: m.StartedAt, Step: contracts.FlowCreated}
	if err := journal.Append(draft.Path(journal.JournalFile), created); err != nil {
		return err
	}
	if adopted != nil {
		if err := adopted.write(m, draft); err != nil {
			return err
		}
	}
	if err := journal.WriteJSON(draft.Path(journal.MetaFile), m); err != nil {
		return err
	}
	if err := draft.Reveal(); err != nil {
		return err
	}
	return journal.Sync(filepath.Dir(string(draft.Folder)))
}
