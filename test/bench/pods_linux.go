package main

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/remote/wire"
	"delegate/test/fakekube"
)

// podWork is how long a simulated run takes.
const podWork = 500 * time.Millisecond

// cannedResult is the files of a real run, which every simulated pod hands over as its own.
type cannedResult struct {
	id    string
	files map[string][]byte
}

func (w *world) cannedResult() cannedResult {
	canned := cannedResult{w.start("--space"), map[string][]byte{}}
	w.collect(canned.id)
	folder := os.DirFS(filepath.Join(w.runs, canned.id))
	check(fs.WalkDir(folder, ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && (wire.IsRunFile(name) || name == change.StoreFile(journal.GitDir)) {
			canned.files[name], err = fs.ReadFile(folder, name)
		}
		return err
	}))
	return canned
}

func (canned cannedResult) runtime(fakekube.Spec) (fakekube.Container, error) {
	return &simulatedPod{canned: canned, finished: make(chan struct{}), exited: make(chan struct{})}, nil
}

// simulatedPod answers the protocol, and starts no process.
type simulatedPod struct {
	canned           cannedResult
	ordered          atomic.Bool
	finished, exited chan struct{}
	exit             sync.Once
}

func (p *simulatedPod) Wait(ready func(bool)) int {
	select {
	case <-p.finished:
		ready(true)
	case <-p.exited:
	}
	<-p.exited
	return 0
}

func (p *simulatedPod) Terminate(time.Duration) { p.Kill() }

func (p *simulatedPod) Kill() { p.exit.Do(func() { close(p.exited) }) }

func (p *simulatedPod) Exec(_ []string, stdin io.Reader, stdout, _ io.Writer) int {
	conn := wire.NewConn(stdin, stdout)
	reply := wire.Reply{Hello: &wire.Hello{Protocol: wire.Protocol, Version: "simulated", Features: wire.Features()}}
	var files []wire.File
	for wire.Send(conn, reply, files...) == nil {
		got, err := wire.Receive[wire.Request](conn)
		if err != nil {
			return 0
		}
		conn.SkipFiles()
		if reply, files = p.answer(&got.Body); got.Body.Op == wire.OpFetched {
			defer p.Kill()
		}
	}
	return 1
}

func (p *simulatedPod) answer(req *wire.Request) (reply wire.Reply, files []wire.File) {
	switch req.Op {
	case wire.OpTips:
		reply.Tips = []string{req.Tree.Commit} // The claim has the history.
	case wire.OpStart:
		if !p.ordered.Swap(true) {
			time.AfterFunc(podWork, func() { close(p.finished) })
		}
		reply.Started = &contracts.Started{RunID: req.RunID, State: contracts.Running}
	case wire.OpFollow:
		reply.Unknown, reply.Report = !p.ordered.Load(), &contracts.Report{RunID: req.RunID, State: contracts.Running}
		select {
		case <-p.finished:
			reply.Report.State, reply.Report.Status = contracts.Done, new(contracts.Successful)
		default:
		}
	case wire.OpFetch:
		for name, data := range p.canned.files {
			files = append(files, wire.FileOf(name, bytes.ReplaceAll(data, []byte(p.canned.id), []byte(req.RunID))))
		}
		slices.SortFunc(files, func(a, b wire.File) int { return cmp.Compare(a.Name, b.Name) })
	case wire.OpRelease:
		reply.Released = &wire.Released{}
	case wire.OpFetched:
	default:
		reply.Error = "the simulation does not know " + req.Op
	}
	return reply, files
}
