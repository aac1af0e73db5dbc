package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

// saveStart stores the uncommitted work that a new run starts with.
func (r *Run) saveStart(ctx context.Context, draft *journal.Draft, order *contracts.RemoteUnsent) (err error) {
	if order.Tree != nil {
		var start gitstate.Start
		if order.Start != "" {
			start, err = gitstate.LoadStart(order.Start)
		} else if order.Request.Base == "" {
			order.Start = r.Path(wire.StartDir)
			start, err = gitstate.Capture(ctx, r.Meta.Checkout, order.Tree.Commit, draft.Path(wire.StartDir), []string{string(r.Store())})
		}
		if err == nil {
			err = gitstate.SaveListing(draft.Path(journal.StartFile), start.Set)
		}
	}
	return err
}

// featuresOf lists what an order needs of a host.
func featuresOf(order *contracts.RemoteOrder) []string {
	var given map[string]json.RawMessage
	text, _ := json.Marshal(order.Request) // It was read from JSON.
	_ = json.Unmarshal(text, &given)
	wanted := []string{wire.OpStart, wire.OpFollow, wire.OpFetch, wire.FeatureHarness + order.Request.Harness}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		wanted = append(wanted, wire.FeatureOption+key)
	}
	if order.FlowID != "" {
		wanted = append(wanted, wire.FeatureMail)
	}
	if order.ProveSets > 0 {
		wanted = append(wanted, wire.FeatureProveSets)
	}
	return wanted
}

// payload gathers the starting tree: what the host lacks of its commit, which
// goes into pack, and the changes on top of that.
func (r *Run) payload(ctx context.Context, c *conn, order *contracts.RemoteUnsent, pack *os.File) (files []wire.File, _ error) {
	if order.Tree == nil {
		return nil, nil
	}
	got, err := c.call(wire.Request{Op: wire.OpTips, Tree: order.Tree}, nil, nil)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	if !slices.Contains(got.Tips, order.Tree.Commit) {
		checkout, ok := git.Locate(r.Meta.Checkout)
		if !ok {
			return nil, contracts.Refusef("%s is no longer a git repository", r.Meta.Checkout)
		}
		if err := writePack(ctx, checkout, order.Tree, got.Tips, pack); err != nil {
			return nil, fmt.Errorf("packing the commit %.12s: %w", order.Tree.Commit, err)
		}
		paths[wire.PackFile] = pack.Name()
	}
	if order.Start != "" {
		paths[change.StoreFile(wire.StartDir)] = change.StoreFile(order.Start)
	}
	for i, store := range order.Sets {
		// A file that a patch leaves out is in a work tree here, which the host cannot read.
		if set, err := change.Load(store); err == nil && len(set.Omitted()) > 0 {
			return nil, contracts.Refusef("an earlier task's patch leaves out %s, which is over 64 MiB, so it cannot travel; "+
				"run this task on this machine", strings.Join(set.Omitted(), ", "))
		}
		paths[change.StoreFile(wire.SetDir(i))] = change.StoreFile(store)
	}
	for name, path := range paths {
		f, ok := wire.FileAt(name, path, 0)
		if !ok {
			return nil, fmt.Errorf("%s, part of the starting tree, is gone", path)
		}
		files = append(files, f)
	}
	return files, nil
}

// unsentFiles is what a space here would have, and one on a host lacks.
var unsentFiles = []struct{ sign, warning string }{
	{".worktreeinclude", "the ignored files that .worktreeinclude names do not travel to another host; --setup can make them there"},
	{".gitmodules", "submodules and your work in them do not travel to another host; " +
		"--setup 'git submodule update --init' fetches them there"},
}

// leftBehind warns of those.
func (r *Run) leftBehind(order *contracts.RemoteUnsent) (warnings []string) {
	for _, unsent := range unsentFiles {
		if order.Tree != nil && journal.Exists(filepath.Join(r.Meta.Checkout, unsent.sign)) {
			warnings = append(warnings, unsent.warning)
		}
	}
	return warnings
}
