package shell

import (
	"cmp"
	"context"
	"errors"
	"os/exec"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Visit is one shell on the piece of work ID.
type Visit struct {
	Store journal.Store
	ID    string
	// Last is the run whose space has the work, and Author the last of its agent's.
	Last, Author *contracts.Meta
	// Agent opens the Author's session, and not a shell.
	Agent bool
	// Partial says that the space of Last, as it left it, has only one task's part of the work.
	Partial bool
	// Describe fills in what the space is made from, if it must be made again.
	Describe func(*Remake) error
	// Join has the work go on with the edits.
	Join func(context.Context) (*contracts.FlowStarted, error)
}

// Run has use run the shell. If ctx ends first, any edits wait for the next one.
func (v Visit) Run(ctx context.Context, use func(*exec.Cmd) error) (*printed.Visited, error) {
	c, err := run.LoadConfig(v.Last.Checkout)
	if err != nil {
		return nil, err
	}
	env, err := c.EnvOf(contracts.Value(v.Author.Agent), v.Author.AgentEnv)
	if err != nil {
		return nil, err
	}
	var argv, agentEnv []string
	if v.Agent {
		agentEnv = env
		if argv, err = session(v.Store, v.Author); err != nil {
			return nil, err
		}
	}
	place := Of(v.Store, v.ID)
	lock, err := place.lock()
	if err != nil {
		return nil, err
	} else if lock == nil {
		return nil, contracts.Refusef("a shell is open on %s already; use that one, or work in %s", v.ID, v.Last.Cwd)
	}
	defer lock.Release()
	if err := place.enter(v.Last); err != nil {
		return nil, err
	}
	record, err := v.space(ctx, options.Merge(c.Defaults...), env)
	if err != nil {
		return nil, errors.Join(err, place.tidy(context.WithoutCancel(ctx), v.Store))
	}
	failure := use(command(argv, v.Last, record, agentEnv))
	visited, err := v.leave(context.WithoutCancel(ctx), ctx.Err() == nil)
	return visited, errors.Join(failure, err)
}

// space returns the space that holds the whole of the work, which it makes again if need be.
func (v Visit) space(ctx context.Context, defaults contracts.Request, env []string) (space.Record, error) {
	was := v.Last.Space
	record, err := space.Open(was.Path)
	whole := !v.Partial || len(record.Remade) > 0
	switch {
	case err == nil && record.HasRun(v.Last.RunID) && whole && journal.Exists(was.Path):
		return record, nil
	case err == nil:
		return record, contracts.Refusef("the space of %s cannot be made again while another is at %s; see `delegate space release %s`",
			v.ID, was.Path, was.Name)
	case !errors.Is(err, space.ErrNoSpace):
		return record, err
	}
	r := Remake{Last: v.Last, Runs: []string{v.Last.RunID, v.Author.RunID}, Env: env}
	if err := v.Describe(&r); err != nil {
		return record, err
	}
	r.Setup, r.Teardown = cmp.Or(r.Setup, v.Author.Setup, defaults.Setup), cmp.Or(r.Teardown, v.Author.Teardown, defaults.Teardown)
	if err := r.make(ctx, v.Store); err != nil {
		return record, err
	}
	return space.Open(was.Path)
}

// leave has the edits join the work, if the shell was left in good order. Without any, it tidies up.
func (v Visit) leave(ctx context.Context, join bool) (*printed.Visited, error) {
	place, path := Of(v.Store, v.ID), v.Last.Space.Path
	visited := &printed.Visited{ID: v.ID, Path: path, Edits: append([]string{}, place.Edits(ctx)...), Warnings: []string{}}
	if len(visited.Edits) == 0 {
		if err := place.tidy(ctx, v.Store); err != nil {
			visited.Warnings = append(visited.Warnings, err.Error())
		}
		return visited, nil
	} else if !join {
		return visited, nil
	}
	started, err := v.Join(ctx)
	if err != nil {
		return nil, contracts.Errorf[contracts.Rejected]("your edits stay in %s, and have not joined the work: %v", path, err)
	}
	visited.ID, visited.Joined = started.FlowID, true
	// Work that was no item has a new id, and its edits are still to be taken.
	return visited, Of(v.Store, visited.ID).enter(v.Last)
}
