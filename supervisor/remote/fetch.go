package remote

import (
	"fmt"
	"os"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/fetched"
	"delegate/supervisor/remote/wire"
)

// fetch brings a finished run's files here. Nothing is in its place until all has come and
// been checked, and the result is last. It needs the publish lock.
func (r *Run) fetch(c *conn.Conn, gone bool) error {
	in := journal.Folder(r.Path(incomingDir))
	if err := disk.RemoveAll(string(in)); err != nil {
		return err
	}
	if err := os.Mkdir(string(in), journal.DirMode); err != nil {
		return err
	}
	defer disk.RemoveAll(string(in))
	var files []wire.File
	_, err := c.Call(wire.Request{Op: wire.OpFetch, RunID: r.ID(), ProofLogs: true}, nil, func(offered []wire.File) error {
		files = offered
		return c.SaveFiles(string(in), files, wire.IsFetched)
	})
	if err != nil {
		return err
	}
	result, err := fetched.Check(r.Folder, r.Meta, in)
	if err == nil {
		err = r.nameCutOff(in, result, gone)
	}
	if contracts.Is[contracts.NewerFormat](err) {
		return err
	} else if err != nil {
		return fmt.Errorf("what %s sent for %s cannot be taken in: %v; the run stays there, "+
			"and `delegate cancel %[2]s --force` gives it up", r.Meta.Host, r.ID(), plaintext.OneLine(err.Error(), 400))
	}
	if err := r.locked(wire.AppendLock, func() error { return r.install(in, files, result) }); err != nil {
		return err
	}
	// If this fails, the host only keeps the run until `prune` asks for its removal.
	_, _ = c.Call(wire.Request{Op: wire.OpFetched, RunID: r.ID()}, nil, nil)
	return nil
}

func (r *Run) install(in journal.Folder, files []wire.File, result *contracts.Result) error {
	for _, f := range files {
		if f.Name == journal.ResultFile {
			continue
		}
		if err := journal.MoveDurably(in.Path(f.Name), r.Path(f.Name)); err != nil {
			return err
		}
	}
	if err := journal.Sync(string(r.Folder)); err != nil {
		return err
	}
	return r.publish(result)
}
