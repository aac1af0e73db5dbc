package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local"
	"delegate/supervisor/run"
)

// luggageDir holds a run's starting tree until its home has collected it.
const luggageDir = "luggage"

// start begins the run, unless it has begun. With an error, Unknown promises that
// it never will.
func (s *server) start(folder journal.Folder, req *request, files []file) (answer reply, err error) {
	ctx, store := context.WithoutCancel(s.ctx), folder.Store()
	luggage, failure := s.unload(s.ctx, store, req, files)
	defer os.RemoveAll(luggage)
	// What was broken off because home has gone is no reason to refuse the run for good.
	if errors.As(failure, new(cutOff)) || failure != nil && s.ctx.Err() != nil {
		return answer, failure
	}
	failpoint.At("serve_unloaded")
	err = admit(ctx, store, func() error {
		switch {
		case journal.Exists(string(folder)):
			failure = nil
		case journal.Exists(store.Work(withdrawnDir, folder.ID())):
			failure = contracts.Refusef("%s was refused or withdrawn before it began; start a new run", folder.ID())
		case failure == nil:
			answer.Started, failure = begin(ctx, folder, req, luggage)
		}
		if !journal.Exists(string(folder)) {
			err := withdraw(folder)
			answer.Unknown = err == nil
			return cmp.Or(failure, err)
		}
		r, err := local.Open(folder)
		if err == nil && answer.Started == nil {
			answer.Started = &contracts.Started{Space: r.Meta.Space, ResumedSession: contracts.Value(r.Meta.ResumeSession)}
		}
		// Home is about to forget its order, so a power cut here must not lose the run.
		return cmp.Or(failure, err, journal.Sync(folder.Path(journal.MetaFile), string(folder), string(store)))
	})
	failpoint.At("serve_started")
	return answer, err
}

// unload takes in a start's files, and puts its commit in the mirror. It holds no
// lock while it reads, for the connection may hang.
func (s *server) unload(ctx context.Context, store journal.Store, req *request, files []file) (dir string, err error) {
	// Store.Tidy removes what a kill leaves there, once it is unlocked.
	if err = cmp.Or(run.PrepareStore(ctx, store), os.MkdirAll(store.Work("new"), journal.DirMode)); err == nil {
		dir, err = os.MkdirTemp(store.Work("new"), luggageDir)
	}
	allowed := map[string]bool{packFile: true, postMeta: true, change.StoreFile(startDir): true}
	for i := range min(req.Sets, maxFiles) {
		allowed[change.StoreFile(setName(i))] = true
	}
	var held *journal.Lock
	if err == nil {
		held, err = journal.Acquire(ctx, filepath.Join(dir, journal.StartLock))
	}
	left := &io.LimitedReader{R: s.in}
	for _, f := range files {
		left.N += f.Size
	}
	// Home reads no reply until it has sent everything.
	defer func() { _, _ = io.Copy(io.Discard, left) }()
	if err != nil {
		return dir, err
	}
	defer held.Release()
	if err := newWire(left, nil).saveFiles(dir, files, func(name string) bool { return allowed[name] }); err != nil {
		return dir, err
	}
	pack := filepath.Join(dir, packFile)
	if !journal.Exists(pack) {
		return dir, nil
	}
	defer os.Remove(pack)
	mirror, err := openMirror(ctx, req.Order.Tree)
	if err == nil {
		err = receivePack(ctx, mirror, req.Order.Tree, pack)
	}
	return dir, err
}

// begin starts an order as an ordinary run. It needs admit's lock, which also
// guards the mirror's HEAD.
func begin(ctx context.Context, folder journal.Folder, req *request, luggage string) (*contracts.Started, error) {
	order := req.Order
	if _, ok := journal.ParseID(order.FlowID); order.FlowID != "" && (!ok || !journal.IsFlow(order.FlowID)) {
		return nil, contracts.Refusef("%q is not a flow id", plaintext.Cut(order.FlowID, 80))
	}
	if order.MaxDepth != "" {
		_ = os.Setenv(maxDepthVar, order.MaxDepth) // A value that cannot be set leaves the host's.
	}
	if order.DropSchema {
		order.Request.OutputSchema = []byte{}
	}
	// Home's copy of the order has been indented, which would only lengthen the prompt.
	order.Request.OutputSchema = compact(order.Request.OutputSchema)
	a := run.Assignment{
		RunID: folder.ID(), FlowID: order.FlowID, Task: order.TaskID, Caller: &run.Caller{RunID: order.CallerRunID, Depth: order.CallerDepth},
		Coordination: order.Coordination,
		Furnish:      func(draft journal.Folder) error { return furnish(draft, req, luggage) },
	}
	if tree := order.Tree; tree != nil {
		mirror, err := openMirror(ctx, tree)
		if err != nil {
			return nil, err
		}
		order.Request.Cwd = filepath.Join(mirror.Root, tree.Dir)
		if _, err = mirror.Git(ctx, "update-ref", "--no-deref", "HEAD", tipRefs+tree.Commit); err == nil {
			err = os.MkdirAll(order.Request.Cwd, journal.DirMode)
		}
		if err != nil {
			return nil, fmt.Errorf("the starting tree cannot be set up in %s: %w", mirror.Root, err)
		}
		if journal.Exists(filepath.Join(luggage, startDir)) {
			a.Start = folder.Path(luggageDir + "/" + startDir)
		}
		for i := range min(req.Sets, maxFiles) {
			a.Sets = append(a.Sets, folder.Path(luggageDir+"/"+setName(i)))
		}
	}
	return local.Start(ctx, folder.Store(), order.Request, a)
}

// furnish gives a new run's folder what came with its order.
func furnish(draft journal.Folder, req *request, luggage string) error {
	if req.Order.FlowID != "" {
		post := run.ExcerptFolder(draft, req.Order.FlowID)
		if err := cmp.Or(os.Mkdir(string(post), journal.DirMode), os.Rename(filepath.Join(luggage, postMeta), post.Path(journal.MetaFile))); err != nil {
			return err
		}
		if _, err := takePost(post, req.Post); err != nil {
			return err
		}
	}
	return cmp.Or(os.WriteFile(draft.Path(local.GuestFile), nil, journal.FileMode), os.Rename(luggage, draft.Path(luggageDir)))
}

// takePost adds the lines that a worker's journals lack, and counts what they hold.
func takePost(post journal.Folder, due map[string]stretch) (map[string]int, error) {
	lock, err := acquireSoon(post.Path(tailsLock))
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	counts := map[string]int{}
	for _, name := range []string{journal.JournalFile, filepath.Base(outboxFile)} {
		f, err := os.OpenFile(post.Path(name), os.O_RDWR|os.O_CREATE, journal.FileMode)
		if err != nil {
			return nil, err
		}
		old, err := io.ReadAll(f)
		// A line that was cut short is written again, over itself.
		old = old[:bytes.LastIndexByte(old, '\n')+1]
		counts[name] = bytes.Count(old, []byte("\n"))
		var added []byte
		for i, line := range due[name].Lines {
			if due[name].From+i == counts[name] {
				added = append(append(added, compact(line)...), '\n')
				counts[name]++
			}
		}
		if err == nil && len(added) > 0 {
			_, err = f.WriteAt(added, int64(len(old)))
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func compact(text []byte) []byte {
	var line bytes.Buffer
	if json.Compact(&line, text) != nil {
		return text
	}
	return line.Bytes()
}
