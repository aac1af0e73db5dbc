package remote

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// historyDir has a lock for each repository on each claim, and beside it the commit that last arrived there.
const historyDir = "history"

// historyTrusted is how long that commit is taken to be there still. Others may prune the same claim.
const historyTrusted = 10 * time.Minute

// awaitHistory lets one run go first with a commit that the claim may lack, so that the others find it there.
// Only runs whose pods are up take turns, so none waits for one that a quota holds back.
func (l podLink) awaitHistory(ctx context.Context, r *Run) (done func(), _ error) {
	order, _ := journal.ReadJSON[contracts.RemoteUnsent](r.Path(orderFile)) // The sending tells of a failure.
	if l.claim == "" || order.Tree == nil {
		return func() {}, nil
	}
	k := r.Meta.Via.Kubernetes
	note := r.Store().Work(historyDir, git.Sum(fmt.Sprint(k.Context, "\x00", k.Namespace, "\x00", k.Claim, "\x00", order.Tree.Mirror)))
	arrived := func() bool {
		info, err := os.Stat(note + ".json")
		commit, _ := journal.ReadJSON[string](note + ".json")
		return err == nil && commit == order.Tree.Commit && time.Since(info.ModTime()) < historyTrusted
	}
	record := func() {
		if !r.Has(orderFile) && r.Has(sentFile) {
			_ = journal.Replace(note+".json", order.Tree.Commit) // Without it the next run only takes its turn too.
		}
	}
	if arrived() {
		return record, nil
	}
	if err := disk.MakePrivate(filepath.Dir(note)); err != nil {
		return nil, err
	}
	lock, err := journal.Acquire(ctx, note+".lock")
	if err != nil {
		return nil, err
	}
	if arrived() {
		lock.Release()
	}
	return func() {
		record()
		lock.Release()
	}, nil
}

// forgetHistory follows a removal, which may have taken history from a claim.
func forgetHistory(store journal.Store) {
	entries, _ := os.ReadDir(store.Work(historyDir))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			_ = disk.Remove(store.Work(historyDir, entry.Name()))
		}
	}
}
