package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// launch sends a new run to its host, and asks again if the reply is cut off. It
// needs the start lock.
func (r *Run) launch(ctx context.Context) (started *contracts.Started, err error) {
	for try, connected := 0, false; ; try++ {
		var c *conn
		if c, err = dial(ctx, r.address()); err == nil {
			connected = true
			if r.Has(cancelFile) {
				err = r.converse(ctx, c, errand{collect: true, wait: true})
			} else {
				started, err = r.deliver(ctx, c)
			}
			c.close()
		}
		// A host that has never answered will not a moment later.
		if !isUnreachable(err) || !connected || try == 2 || !pause(ctx, time.Duration(try+1)*250*time.Millisecond) {
			break
		}
	}
	var u *unreachable
	switch {
	case r.Home():
		return r.started(contracts.Done), nil
	case err == nil || !r.Has(orderFile):
		return cmp.Or(started, r.started(contracts.Running)), err
	case r.Has(sentFile):
		r.note(nil, err)
		return r.started(contracts.Unreachable), contracts.Errorf[contracts.OutOfReach]("%s may have started, but no reply came: %v. Do not start it again: `delegate wait %[1]s` sees that it runs once, and `delegate cancel %[1]s` withdraws it", r.ID(), err)
	case errors.As(err, &u) && u.noBinary:
		return nil, contracts.Refusef("on %s: %s", u.host, u.cause)
	}
	return nil, err
}

// The names of a start's files.
const (
	packFile = "commit.pack"
	postMeta = "flow.json"
)

func setName(i int) string { return "set" + strconv.Itoa(i) }

// deliver sends the order, which does no harm if the host has it already. If it
// returns with no sent file, the run has certainly not begun.
func (r *Run) deliver(ctx context.Context, c *conn) (*contracts.Started, error) {
	order, err := journal.ReadJSON[contracts.RemoteUnsent](r.Path(orderFile))
	if err != nil {
		return nil, err
	}
	if err := c.require(needs(&order.RemoteOrder)...); err != nil {
		return nil, err
	}
	ctx, stop := r.untilStopped(ctx, c)
	defer stop()
	scratch, err := os.CreateTemp(string(r.Folder), journal.TempPattern)
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	req := request{Op: opStart, RunID: r.ID(), Order: &order.RemoteOrder, Sets: len(order.Sets)}
	files, err := r.luggage(ctx, c, &order, scratch)
	if err == nil && r.Post != nil {
		var meta []byte
		if meta, err = r.Post.Meta(); err == nil {
			files = append(files, fileOf(postMeta, meta))
			req.Post, err = r.post(map[string]int{})
		}
	}
	if err == nil {
		err = r.mark(sentFile)
	}
	if err != nil && ctx.Err() != nil {
		return nil, c.fail(err)
	} else if err != nil {
		return nil, err
	}
	failpoint.At("remote_sending")
	got, err := c.call(req, files, nil)
	if got.Unknown && err != nil {
		// The host refused it, and will refuse any copy that is still on its way.
		return nil, cmp.Or(removeIfThere(r.Path(sentFile)), err)
	} else if got.Started == nil && err == nil {
		return nil, c.fail(errGarbled)
	} else if got.Started == nil {
		return nil, err
	}
	failpoint.At("remote_sent")
	r.accepted()
	s, started := got.Started, r.started(contracts.Running)
	started.ResumedSession, started.Space, started.Warnings = s.ResumedSession, s.Space, s.Warnings[:min(len(s.Warnings), 20)]
	if order.Tree != nil {
		started.Warnings = append(started.Warnings, staysHome(r.Meta.Checkout)...)
	}
	r.note(&contracts.Report{State: contracts.Running}, nil)
	return started, err
}

// staysHome warns of what a space at home would have, and one on a host lacks.
func staysHome(checkout string) (warnings []string) {
	if journal.Exists(filepath.Join(checkout, ".worktreeinclude")) {
		warnings = append(warnings, "the ignored files that .worktreeinclude names do not travel to another host; --setup can make them there")
	}
	if journal.Exists(filepath.Join(checkout, ".gitmodules")) {
		warnings = append(warnings, "submodules and your work in them do not travel to another host; --setup 'git submodule update --init' fetches them there")
	}
	return warnings
}

func (r *Run) started(state contracts.State) *contracts.Started {
	m := r.Meta
	return &contracts.Started{
		RunID: r.ID(), Harness: m.Harness, State: state, RunDir: string(r.Folder), Host: m.Host,
		ParentRunID: contracts.Value(m.ParentRunID), FlowID: contracts.Value(m.FlowID), TaskID: contracts.Value(m.TaskID),
	}
}

// accepted notes that the host has the run. If that fails, it is only asked again.
func (r *Run) accepted() {
	if removeIfThere(r.Path(orderFile)) == nil && journal.Sync(string(r.Folder)) == nil {
		_ = os.RemoveAll(r.Path(startDir))
	}
}

// needs lists the features that an order asks for.
func needs(order *contracts.RemoteOrder) []string {
	var given map[string]json.RawMessage
	text, _ := json.Marshal(order.Request) // It was read from JSON.
	_ = json.Unmarshal(text, &given)
	wanted := []string{opStart, opFollow, opFetch, featureHarness + order.Request.Harness}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		wanted = append(wanted, featureOption+key)
	}
	if order.FlowID != "" {
		wanted = append(wanted, featureMail)
	}
	return wanted
}

// luggage gathers the starting tree: what the host lacks of its commit, which
// goes into scratch, and the changes on top of that.
func (r *Run) luggage(ctx context.Context, c *conn, order *contracts.RemoteUnsent, scratch *os.File) (files []file, err error) {
	if order.Tree == nil {
		return nil, nil
	}
	got, err := c.call(request{Op: opTips, Tree: order.Tree}, nil, nil)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	if !slices.Contains(got.Tips, order.Tree.Commit) {
		checkout, ok := git.Locate(r.Meta.Checkout)
		if !ok {
			return nil, contracts.Refusef("%s is no longer a git repository", r.Meta.Checkout)
		}
		if err := writePack(ctx, checkout, order.Tree, got.Tips, scratch); err != nil {
			return nil, fmt.Errorf("packing the commit %.12s: %w", order.Tree.Commit, err)
		}
		paths[packFile] = scratch.Name()
	}
	if order.Start != "" {
		paths[change.StoreFile(startDir)] = change.StoreFile(order.Start)
	}
	for i, store := range order.Sets {
		// A file that a patch leaves out is in a work tree here, which the host cannot read.
		if set, err := change.Load(store); err == nil && len(set.Omitted()) > 0 {
			return nil, contracts.Refusef("an earlier task's patch leaves out %s, which is over 64 MiB, so it cannot travel; run this task at home", strings.Join(set.Omitted(), ", "))
		}
		paths[change.StoreFile(setName(i))] = change.StoreFile(store)
	}
	for name, path := range paths {
		f, ok := fileAt(name, path, 0)
		if !ok {
			return nil, fmt.Errorf("%s, part of the starting tree, is gone", path)
		}
		files = append(files, f)
	}
	return files, nil
}

// untilStopped breaks off a sending when the run is cancelled, or has used up its
// timeout; the next connection withdraws it. A caller's short wait does not, though its cancel does.
func (r *Run) untilStopped(caller context.Context, c *conn) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(caller))
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		limit := time.Now().Add(max(cmp.Or(contracts.Millis(r.Meta.TimeoutMS), 30*time.Minute), c.patience))
		for !r.Has(cancelFile) && !errors.Is(caller.Err(), context.Canceled) {
			if !pause(ctx, 100*time.Millisecond) {
				return
			}
			if time.Now().After(limit) {
				_ = journal.WriteDurably(r.Path(cancelFile), []byte(contracts.ByTimeout)) // It is tried again.
			}
		}
		c.interrupt()
	}()
	return ctx, func() { cancel(); <-done }
}
