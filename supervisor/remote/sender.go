package remote

import (
	"context"
	"errors"
	"os"

	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// SendCommand is the hidden command that runs Backend.Send.
const SendCommand = "__send"

// senderOrder is what the sender is told through a pipe. Dir is where a relative KUBECONFIG is meant from.
type senderOrder struct {
	Folder journal.Folder
	Dir    string
}

func (r *Run) spawnSender() error {
	child, err := run.SpawnSupervisor(SendCommand, r.Folder, r.Store())
	if err != nil {
		return err
	}
	dir, _ := os.Getwd()
	return proc.Instruct(child, senderOrder{r.Folder, dir})
}

// Send is the detached process that waits for a run's pod and sends it the order. If it
// dies, whoever next asks after the run does so.
func (b Backend) Send() error {
	signals := proc.BecomeSupervisor()
	told, err := proc.Receive[senderOrder]()
	if err != nil {
		return err
	}
	_ = os.Chdir(told.Dir) // Most kubeconfigs are found from anywhere.
	r := b.open(told.Folder)
	if r == nil || !r.inCluster() {
		proc.Reply(errors.New("it is no run in a cluster"))
		return nil
	}
	lock, err := journal.TryAcquire(r.Path(senderLock))
	if proc.Reply(err); lock == nil {
		return err
	}
	defer lock.Release()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-signals
		cancel()
	}()
	run.AwaitStarter(ctx, r.Folder)
	if err := r.link().(podLink).watch(ctx, r, func() bool { return !r.Has(orderFile) }); ctx.Err() == nil {
		return err
	}
	return nil
}
