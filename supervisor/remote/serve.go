package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/local"
	"delegate/supervisor/local/doctor"
	"delegate/supervisor/run"
)

// idleBound ends a server whose home has vanished without closing the connection.
const idleBound = 10 * time.Minute

// server is the host's side of one connection.
type server struct {
	*wire
	// ctx ends when home has gone.
	ctx context.Context
}

// Serve answers requests on stdin until it ends. The runs that it starts are
// ordinary ones, which need it no further.
func Serve() error {
	// A connection that is cut must not end a start half-way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	ctx, gone := context.WithCancel(context.Background())
	defer gone()
	s := &server{wire: newWire(impatient{os.Stdin}, os.Stdout), ctx: ctx}
	err := send(s.wire, reply{Hello: &hello{protocol, contracts.ThisBuild().Version, features()}})
	for err == nil {
		var got frame[request]
		if got, err = receive[request](s.wire); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
		stop := s.beat(gone)
		answer, files, failure := s.answer(got)
		stop()
		if failure != nil {
			answer.Code, answer.Error, files = contracts.ExitCode(failure), failure.Error(), nil
		}
		err = send(s.wire, answer, files...)
	}
	return err
}

// impatient is a stream that ends after a long silence.
type impatient struct{ io.Reader }

func (i impatient) Read(p []byte) (int, error) {
	// Nothing is half done while we read, and a read of stdin cannot be broken off.
	defer time.AfterFunc(idleBound, func() { os.Exit(contracts.ExitIO) }).Stop()
	return i.Reader.Read(p)
}

// beat tells home that we are at work, until stop is called.
func (s *server) beat(gone func()) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			case <-time.After(beatEvery):
			}
			if send(s.wire, reply{Beat: true}) != nil {
				gone()
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (s *server) answer(got frame[request]) (answer reply, files []file, err error) {
	req := &got.Body
	switch {
	case req.Protocol != protocol:
		return answer, nil, contracts.Refusef("the request is in protocol %d, not %d; install the same release on both machines", req.Protocol, protocol)
	case req.Op == opDoctor:
		return reply{Doctor: new(doctor.Examine(s.ctx))}, nil, nil
	case req.Op == opTips:
		mirror, err := openMirror(s.ctx, req.Tree)
		if err == nil {
			answer.Tips, err = mirrorTips(s.ctx, mirror, req.Tree.Commit)
		}
		return answer, nil, err
	case req.Op == opRelease && req.Release != nil:
		answer.Released, err = s.release(req.Release)
		return answer, nil, err
	}
	folder, err := guestFolder(req.RunID)
	switch {
	case err != nil:
	case req.Op == opStart && req.Order != nil:
		answer, err = s.start(folder, req, got.Files)
	case req.Op == opFollow:
		return s.follow(folder, req)
	case req.Op == opFetch:
		files, err = s.pack(folder)
	case req.Op == opFetched:
		err = removeIfThere(folder.Path(local.GuestFile))
	default:
		err = contracts.Refusef("unknown operation %q; upgrade delegate", plaintext.Cut(req.Op, 40))
	}
	return answer, files, err
}

// guestFolder is where the host keeps a run: with its own, unless home's folder
// is there because the two share a disk.
func guestFolder(id string) (journal.Folder, error) {
	if _, ok := journal.ParseID(id); !ok || journal.IsFlow(id) {
		return "", contracts.Refusef("%q is not a run id", plaintext.Cut(id, 80))
	}
	store, err := journal.OpenStore()
	if Open(store.Folder(id)) != nil {
		store = journal.Store(store.Work("guests"))
	}
	return store.Folder(id), err
}

// admit calls do while no other connection can start or withdraw a run.
func admit(ctx context.Context, store journal.Store, do func() error) error {
	if err := cmp.Or(run.PrepareStore(ctx, store), os.MkdirAll(store.Work(withdrawnDir), journal.DirMode)); err != nil {
		return err
	}
	lock, err := journal.Acquire(ctx, store.Work("guests.lock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	return do()
}

const withdrawnDir = "withdrawn"

// withdraw makes sure that a run that has not begun never will. It needs admit's lock.
func withdraw(folder journal.Folder) error {
	return journal.WriteDurably(folder.Store().Work(withdrawnDir, folder.ID()), nil)
}
