// Package payload is the starting tree of a run on another host: it chooses the commits, saves the uncommitted work,
// and sends what the host lacks of them.
package payload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/tree"
	"delegate/supervisor/remote/wire"
)

// Features lists what an order needs of a host.
func Features(order *contracts.RemoteOrder) []string {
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
	if len(contracts.Value(order.Tree).Beside) > 0 {
		wanted = append(wanted, wire.FeatureRepos)
	}
	if contracts.Value(order.Tree).Ignored {
		wanted = append(wanted, wire.FeatureIgnored)
	}
	return wanted
}

// sender gathers a starting tree for one host.
type sender struct {
	journal.Folder
	Meta     *contracts.RemoteMeta
	conn     *conn.Conn
	order    *contracts.RemoteUnsent
	warnings []string
}

// Send sends ahead what the host lacks of the order's repositories, and completes the order. It returns the files
// that go with that: the first repository's commit, which it writes into pack, and the changes on top of the commits.
func Send(ctx context.Context, c *conn.Conn, folder journal.Folder, m *contracts.RemoteMeta, order *contracts.RemoteUnsent, pack *os.File,
) (files []wire.File, _ error) {
	if order.Tree == nil {
		return nil, nil
	}
	s := &sender{Folder: folder, Meta: m, conn: c, order: order}
	if err := s.joinSets(ctx); err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for i, store := range order.Sets {
		paths[change.StoreFile(wire.SetDir(i))] = change.StoreFile(store)
	}
	if err := s.addSubmodules(ctx); err != nil {
		return nil, err
	}
	if err := s.addExtras(ctx, paths); err != nil {
		return nil, err
	}
	err := wire.Walk(order.Tree, func(t *contracts.RemoteTree, path git.Name, store func(string) string) error {
		if order.Start != "" {
			paths[change.StoreFile(store(wire.StartDir))] = change.StoreFile(store(order.Start))
		}
		packed, err := s.supply(ctx, t, path, pack)
		if packed && path == "" {
			paths[wire.PackFile] = pack.Name()
		} else if packed {
			err = s.store(t, map[string]string{wire.PackFile: pack.Name()})
		}
		return err
	})
	if err == nil && len(s.warnings) > 0 {
		err = journal.Replace(folder.Path(leftBehindFile), s.warnings)
	}
	if err != nil {
		return nil, err
	}
	return offer(paths)
}

// offer takes the paths of files by the names under which they travel.
func offer(paths map[string]string) (files []wire.File, _ error) {
	for name, path := range paths {
		f, ok := wire.FileAt(name, path, 0)
		if !ok {
			return nil, fmt.Errorf("%s, part of the starting tree, is gone", path)
		}
		files = append(files, f)
	}
	return files, nil
}

// checkout returns the repository at a path from the first one's root.
func (s *sender) checkout(path git.Name) (git.Checkout, error) {
	c, ok := git.At(path.From(s.Meta.Checkout))
	if !ok {
		return c, contracts.Refusef("%s is no longer a git repository", path.From(s.Meta.Checkout))
	}
	return c, nil
}

func (s *sender) warn(path git.Name, sentences ...string) {
	s.warnings = append(s.warnings, git.SaidOf(path, sentences)...)
}

// addSubmodules adds them to the order, unless the host has a release that served such a repository without them.
func (s *sender) addSubmodules(ctx context.Context) error {
	if len(s.conn.Lacks(wire.FeatureSubmodules)) > 0 {
		if journal.Exists(filepath.Join(s.Meta.Checkout, ".gitmodules")) {
			s.warn("", "submodules and your work in them do not travel to "+s.Meta.Host+" until delegate there is upgraded; "+
				"--setup 'git submodule update --init' fetches them there")
		}
		return nil
	}
	trees := []*contracts.RemoteTree{s.order.Tree}
	for i := range s.order.Tree.Beside {
		trees = append(trees, &s.order.Tree.Beside[i])
	}
	for _, t := range trees {
		prefix, store := git.Name(t.Repo.Prefix), ""
		c, err := s.checkout(prefix)
		if err != nil {
			return err
		} else if s.order.Start != "" {
			store = gitstate.RepoStore(s.order.Start, prefix)
		}
		warnings, err := tree.AddSubmodules(ctx, c, t, store)
		if err != nil {
			return err
		}
		s.warn(prefix, warnings...)
	}
	return nil
}

// addExtras packs what a space has that is in no repository.
func (s *sender) addExtras(ctx context.Context, paths map[string]string) error {
	t := s.order.Tree
	if !t.Ignored && includesIgnored(s.Meta) {
		s.warn("", "the ignored files that .worktreeinclude names do not travel to another host unless its entry in `hosts` has "+
			"`send_ignored: true`; --setup can make them there")
	}
	if !t.Ignored && len(t.Beside) == 0 {
		return nil
	}
	// That folder goes with the order.
	paths[wire.ExtrasFile] = filepath.Join(s.Path(wire.StartDir), wire.ExtrasFile)
	if err := disk.MakePrivate(s.Path(wire.StartDir)); err != nil {
		return err
	}
	out, err := os.OpenFile(paths[wire.ExtrasFile], os.O_WRONLY|os.O_CREATE|os.O_TRUNC, journal.FileMode)
	if err != nil {
		return err
	}
	warnings, err := tree.WriteExtras(ctx, s.Meta.Checkout, t, []string{string(s.Store())}, out)
	s.warn("", warnings...)
	return errors.Join(err, out.Close())
}

// supply asks what the host lacks of one repository. It sends the Git LFS objects, and writes the history into pack.
func (s *sender) supply(ctx context.Context, t *contracts.RemoteTree, path git.Name, pack *os.File) (packed bool, _ error) {
	c, err := s.checkout(path)
	if err != nil {
		return false, err
	}
	objects, err := s.findLFS(ctx, c, t, path)
	if err != nil {
		return false, err
	}
	got, err := s.conn.Call(wire.Request{Op: wire.OpTips, Tree: t, LFS: slices.Sorted(maps.Keys(objects))}, nil, nil)
	if err == nil {
		err = s.sendLFS(t, path, objects, got)
	}
	if err != nil || slices.Contains(got.Tips, t.Commit) {
		return false, err
	}
	if _, err = pack.Seek(0, io.SeekStart); err == nil {
		err = pack.Truncate(0)
	}
	if err == nil {
		err = tree.WritePack(ctx, c, t, got.Tips, pack)
	}
	if err != nil {
		return false, fmt.Errorf("packing the commit %.12s of %s: %w", t.Commit, c.Root, err)
	}
	return true, nil
}

func (s *sender) store(t *contracts.RemoteTree, paths map[string]string) error {
	files, err := offer(paths)
	if err == nil {
		_, err = s.conn.Call(wire.Request{Op: wire.OpStore, Tree: t}, files, nil)
	}
	return err
}

// leftBehindFile has the warnings of what a space here would have, and the one on the host lacks.
const leftBehindFile = "left-behind.json"

// LeftBehind returns those warnings.
func LeftBehind(folder journal.Folder) []string {
	warnings, _ := journal.ReadJSON[[]string](folder.Path(leftBehindFile)) // Most runs have none.
	return warnings
}
