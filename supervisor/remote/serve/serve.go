// Package serve is the host's end of the protocol. The runs that it starts are
// ordinary local ones, which need it no further.
package serve

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/local"
	"delegate/supervisor/local/doctor"
	"delegate/supervisor/remote/mirror"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// idleTimeout ends a server whose client has vanished without closing the connection.
const idleTimeout = 10 * time.Minute

// Serve answers requests on stdin until it ends.
func Serve() error { return With(func(context.Context) error { return nil }) }

// With is Serve that calls removed after each release that removes runs.
func With(removed func(context.Context) error) error {
	// A connection that is cut must not end a start half-way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	ctx, clientGone := context.WithCancel(context.Background())
	defer clientGone()
	conn := wire.NewConn(exitWhenIdle{os.Stdin}, os.Stdout)
	hello := wire.Hello{Protocol: wire.Protocol, Version: contracts.ThisBuild().Version, Features: wire.Features()}
	reply := wire.Reply{Hello: &hello}
	var files []wire.File
	for {
		if err := wire.Send(conn, reply, files...); err != nil {
			return err
		}
		got, err := wire.Receive[wire.Request](conn)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		stop := sendHeartbeats(conn, clientGone)
		reply, files, err = answer(ctx, conn, got)
		if err == nil && reply.Released != nil && got.Body.Release.Remove && !got.Body.Release.DryRun {
			err = removed(context.WithoutCancel(ctx))
		}
		if err != nil {
			reply.Code, reply.Error = contracts.ExitCode(err), err.Error()
			files = nil
		}
		conn.SkipFiles() // The client reads no reply until it has sent everything.
		stop()
	}
}

type exitWhenIdle struct{ io.Reader }

func (e exitWhenIdle) Read(p []byte) (int, error) {
	// Nothing is half done while we read, and a read of stdin cannot be broken off.
	defer time.AfterFunc(idleTimeout, func() { os.Exit(contracts.ExitIO) }).Stop()
	return e.Reader.Read(p)
}

// sendHeartbeats tells the client that we are at work. None follows a call of stop.
func sendHeartbeats(conn *wire.Conn, failed func()) (stop func()) {
	stopping := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(wire.HeartbeatEvery):
			}
			if wire.Send(conn, wire.Reply{Heartbeat: true}) != nil {
				failed()
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}

// answer does what a request asks. ctx ends when the client has gone.
func answer(ctx context.Context, conn *wire.Conn, got wire.Frame[wire.Request]) (reply wire.Reply, files []wire.File, err error) {
	req := &got.Body
	switch {
	case req.Protocol != wire.Protocol:
		return reply, nil, contracts.Refusef("the request is in protocol %d, not %d; install the same release on both machines",
			req.Protocol, wire.Protocol)
	case req.Op == wire.OpDoctor:
		return wire.Reply{Doctor: new(doctor.Examine(ctx))}, nil, nil
	case req.Op == wire.OpTips:
		reply, err = mirror.Tips(ctx, req.Tree, req.LFS)
		return reply, nil, err
	case req.Op == wire.OpStore:
		return reply, nil, mirror.Receive(ctx, req.Tree, conn, got.Files)
	case req.Op == wire.OpRelease && req.Release != nil:
		reply.Released, err = release(context.WithoutCancel(ctx), req.Release)
		return reply, nil, err
	}
	folder, err := runFolder(req.RunID)
	switch {
	case err != nil:
	case req.Op == wire.OpStart && req.Order != nil:
		reply, err = start(ctx, conn, folder, got)
	case req.Op == wire.OpFollow:
		return follow(ctx, folder, req)
	case req.Op == wire.OpFetch:
		files, err = fetch(ctx, folder, req.ProofLogs)
	case req.Op == wire.OpFetched:
		err = disk.RemoveAll(folder.Path(local.UncollectedFile))
	default:
		err = contracts.Refusef("unknown operation %q; upgrade delegate", plaintext.Cut(req.Op, 40))
	}
	return reply, files, err
}

// runFolder is where the host keeps a run: with its own, unless the client's folder
// is there because the two share a disk.
func runFolder(id string) (journal.Folder, error) {
	if _, ok := journal.ParseID(id); !ok || journal.IsFlow(id) {
		return "", contracts.Refusef("%q is not a run id", plaintext.Cut(id, 80))
	}
	store, err := journal.OpenStore()
	meta, _ := journal.ReadJSON[contracts.Meta](store.Folder(id).Path(journal.MetaFile))
	if contracts.IsRemote(meta.Format) {
		store = guestsOf(store)
	}
	return store.Folder(id), err
}

func guestsOf(store journal.Store) journal.Store { return journal.Store(store.Work("guests")) }

// withStartLock calls do while no other connection can start or withdraw a run.
func withStartLock(ctx context.Context, store journal.Store, do func() error) error {
	if err := prepareWorkDir(ctx, store, withdrawnDir); err != nil {
		return err
	}
	return journal.WithLock(ctx, store.Work("guests.lock"), do)
}

func prepareWorkDir(ctx context.Context, store journal.Store, name string) error {
	if err := run.PrepareStore(ctx, store); err != nil {
		return err
	}
	return disk.MakePrivate(store.Work(name))
}

const withdrawnDir = "withdrawn"

// withdraw makes sure that a run that has not begun never will. It needs withStartLock.
func withdraw(folder journal.Folder) error {
	return journal.WriteDurably(WithdrawnFile(folder), nil)
}

// WithdrawnFile exists once a run has been refused or withdrawn.
func WithdrawnFile(folder journal.Folder) string {
	return folder.Store().Work(withdrawnDir, folder.ID())
}
