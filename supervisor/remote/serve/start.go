package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/mirror"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// payloadDir holds a run's starting tree until the client has collected the run.
const payloadDir = "luggage"

// carriedDir holds the changes that count as its own work. They stay, since the proof of each later run in its space reads them.
const carriedDir = "carried"

// setsOf returns where in a run's folder the changes that came with its order go, and the first that counts as its own.
func setsOf(req *wire.Request) (dirs []string, firstOwn int) {
	count := min(req.Sets, wire.MaxFiles)
	firstOwn = max(0, count-max(req.Order.ProveSets, 0))
	for i := range count {
		if i < firstOwn {
			dirs = append(dirs, payloadDir+"/"+wire.SetDir(i))
		} else {
			dirs = append(dirs, carriedDir+"/"+strconv.Itoa(i))
		}
	}
	return dirs, firstOwn
}

// start begins the run, unless it has begun. With an error, Unknown promises that it never will.
func start(connected context.Context, conn *wire.Conn, folder journal.Folder, got wire.Frame[wire.Request]) (reply wire.Reply, err error) {
	ctx, store := context.WithoutCancel(connected), folder.Store()
	payload, failure := receivePayload(connected, conn, store, got)
	defer disk.RemoveAll(payload)
	mirror.EndTurn()
	// What was broken off because the client has gone is no reason to refuse the run for good.
	if errors.As(failure, new(wire.Broken)) || failure != nil && connected.Err() != nil {
		return reply, failure
	}
	failpoint.At("serve_unloaded")
	err = withStartLock(ctx, store, func() error {
		switch {
		case journal.Exists(string(folder)):
			failure = nil
		case journal.Exists(store.Work(withdrawnDir, folder.ID())):
			failure = contracts.Refusef("%s was refused or withdrawn before it began; start a new run", folder.ID())
		case failure == nil:
			reply.Started, failure = startLocally(ctx, folder, &got.Body, payload)
		}
		if !journal.Exists(string(folder)) {
			err := withdraw(folder)
			reply.Unknown = err == nil
			return cmp.Or(failure, err)
		}
		// The client is about to forget its order, so a power cut here must not lose the run.
		syncErr := journal.Sync(folder.Path(journal.MetaFile), string(folder), string(store))
		h, err := run.Open(folder)
		if err == nil && reply.Started == nil {
			reply.Started = &contracts.Started{Space: h.Metadata().Space, ResumedSession: contracts.Value(h.Metadata().ResumeSession)}
		}
		return cmp.Or(failure, err, syncErr)
	})
	failpoint.At("serve_started")
	return reply, err
}

// receivePayload takes in a start's files, and puts its commit in the mirror. It holds
// no shared lock while it reads, for the connection may hang.
func receivePayload(ctx context.Context, conn *wire.Conn, store journal.Store, got wire.Frame[wire.Request]) (dir string, err error) {
	// Store.Tidy removes what a kill leaves there, once it is unlocked.
	if err := prepareWorkDir(ctx, store, "new"); err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(store.Work("new"), payloadDir); err != nil {
		return "", err
	}
	allowed := map[string]bool{wire.PackFile: true, wire.FlowMetaFile: true, wire.ExtrasFile: true}
	if tree := got.Body.Order.Tree; tree != nil {
		_ = wire.Walk(tree, func(_ *contracts.RemoteTree, _ git.Name, store func(string) string) error {
			allowed[wire.StoreName(store(wire.StartDir))] = true
			return nil
		})
	}
	for i := range min(got.Body.Sets, wire.MaxFiles) {
		allowed[wire.StoreName(wire.SetDir(i))] = true
	}
	return dir, journal.WithLock(ctx, filepath.Join(dir, journal.StartLock), func() error {
		pack := filepath.Join(dir, wire.PackFile)
		defer disk.Remove(pack)
		err := conn.SaveFiles(dir, got.Files, func(name string) bool { return allowed[name] })
		if err != nil || !journal.Exists(pack) {
			return err
		}
		return mirror.ReceivePack(ctx, got.Body.Order.Tree, pack)
	})
}

// startLocally starts an order as an ordinary run. It needs withStartLock, which also
// guards the mirror's HEAD.
func startLocally(ctx context.Context, folder journal.Folder, req *wire.Request, payload string) (started *contracts.Started, err error) {
	order := req.Order
	if _, ok := journal.ParseID(order.FlowID); order.FlowID != "" && (!ok || !journal.IsFlow(order.FlowID)) {
		return nil, contracts.Refusef("%q is not a flow id", plaintext.Cut(order.FlowID, 80))
	}
	if order.MaxDepth != "" {
		_ = os.Setenv(wire.MaxDepthVar, order.MaxDepth) // A value that cannot be set leaves the host's.
	}
	if order.DropSchema {
		order.Request.OutputSchema = []byte{}
	}
	// The client's copy of the order has been indented, which would only lengthen the prompt.
	order.Request.OutputSchema = compact(order.Request.OutputSchema)
	a := run.Assignment{
		RunID: folder.ID(), FlowID: order.FlowID, Task: order.TaskID,
		Caller:       &run.Caller{RunID: order.CallerRunID, Depth: order.CallerDepth},
		Coordination: order.Coordination, Memory: &order.Memory,
		WriteFiles: func(draft journal.Folder) error { return movePayload(draft, req, payload) },
	}
	if order.Tree == nil {
		return local.Backend{}.Start(ctx, folder.Store(), order.Request, a)
	}
	if journal.Exists(filepath.Join(payload, wire.StartDir)) {
		a.Start = folder.Path(payloadDir + "/" + wire.StartDir)
	}
	sets, firstOwn := setsOf(req)
	for _, dir := range sets {
		a.Sets = append(a.Sets, folder.Path(dir))
	}
	a.ProveSets, a.Repos = a.Sets[firstOwn:], wire.Repos(order.Tree)
	o := mirror.Order{Tree: order.Tree, Run: folder, SpaceName: order.Request.SpaceName, Extras: filepath.Join(payload, wire.ExtrasFile)}
	err = mirror.WithCheckout(ctx, o, func(root string) (err error) {
		order.Request.Cwd = filepath.Join(root, order.Tree.Dir)
		if err := errors.Join(disk.RemoveAll(o.Extras), disk.MakePrivate(order.Request.Cwd)); err != nil {
			return fmt.Errorf("the starting tree cannot be set up in %s: %w", root, err)
		}
		started, err = local.Backend{}.Start(ctx, folder.Store(), order.Request, a)
		return err
	})
	return started, err
}

// movePayload gives a new run's folder what came with its order.
func movePayload(draft journal.Folder, req *wire.Request, payload string) error {
	if req.Order.FlowID != "" {
		excerpt := run.ExcerptFolder(draft, req.Order.FlowID)
		if err := os.Mkdir(string(excerpt), journal.DirMode); err != nil {
			return err
		}
		if err := disk.Rename(filepath.Join(payload, wire.FlowMetaFile), excerpt.Path(journal.MetaFile)); err != nil {
			return err
		}
		if _, err := extendExcerpt(excerpt, req.Excerpt); err != nil {
			return err
		}
	}
	if err := os.WriteFile(draft.Path(local.UncollectedFile), nil, journal.FileMode); err != nil {
		return err
	}
	sets, firstOwn := setsOf(req)
	for i := firstOwn; i < len(sets); i++ {
		came := change.StoreFile(filepath.Join(payload, wire.SetDir(i)))
		if err := journal.MoveDurably(came, change.StoreFile(draft.Path(sets[i]))); err != nil {
			return err
		}
	}
	return disk.Rename(payload, draft.Path(payloadDir))
}
