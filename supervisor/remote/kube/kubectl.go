package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
)

// A kubectl takes some 50 MB, so few run at once. Streams have turns of their own: whoever holds one may need a call.
var (
	calls   = make(turns, 4)
	streams = make(turns, 8)
	// creates leaves a call free while a large flow begins.
	creates = make(turns, 3)
)

// callTimeout bounds a call, from when it has its turn.
var callTimeout = 45 * time.Second

// kubectl is one that runs. It does not outlive us.
type kubectl struct {
	*proc.Session
	stderr plaintext.Tail
}

func (c *Cluster) start(args ...string) (_ *kubectl, err error) {
	argv := []string{"kubectl"}
	if c.entry.Context != "" {
		argv = append(argv, "--context="+c.entry.Context)
	}
	if c.entry.Namespace != "" {
		argv = append(argv, "--namespace="+c.entry.Namespace)
	}
	k := &kubectl{}
	// The user's preferences could make a delete ask first, or change what is printed.
	env := append(os.Environ(), "KUBERC=off")
	if k.Session, err = proc.StartSession(append(argv, args...), env, &k.stderr); err != nil {
		return nil, c.cannotStart(err)
	}
	if err := k.Tether(); err != nil {
		k.End(0)
		return nil, c.unreachable(err.Error())
	}
	return k, nil
}

// call runs kubectl to its end, and returns the JSON values that it printed.
func call[T any](ctx context.Context, c *Cluster, stdin []byte, args ...string) (values []T, err error) {
	err = c.run(ctx, stdin, args, func(stdout io.Reader) error {
		return decodeEach(stdout, func(value T) { values = append(values, value) })
	})
	return values, err
}

// first is call for one value.
func first[T any](ctx context.Context, c *Cluster, stdin []byte, args ...string) (none T, _ error) {
	values, err := call[T](ctx, c, stdin, args...)
	if err != nil {
		return none, err
	}
	if len(values) == 0 {
		return none, c.unreachable("kubectl " + args[0] + " printed nothing")
	}
	return values[0], nil
}

func decodeEach[T any](r io.Reader, take func(T)) error {
	for decoder := json.NewDecoder(r); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		take(value)
	}
}

// run gives kubectl's output to read, if there is one. A failure of kubectl's own is a *complaint.
func (c *Cluster) run(ctx context.Context, stdin []byte, args []string, read func(io.Reader) error) error {
	if err := calls.take(ctx); err != nil {
		return c.cutShort(ctx)
	}
	defer calls.give()
	k, err := c.start(args...)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(limited, k.Kill)()
	var writing sync.WaitGroup
	writing.Go(func() {
		_, _ = k.In.Write(stdin) // Its exit code tells of a kubectl that did not read.
		_ = k.In.Close()
	})
	if read != nil {
		err = read(k.Out)
	}
	_, _ = io.Copy(io.Discard, k.Out)
	writing.Wait()
	k.End(callTimeout)
	switch {
	case k.ExitCode() == 0 && err == nil:
		return nil
	case ctx.Err() != nil:
		return c.cutShort(ctx)
	case limited.Err() != nil:
		return c.unreachable(fmt.Sprintf("kubectl had no answer for %v; %s", callTimeout, c.tryIt()))
	case k.ExitCode() != 0:
		return c.complaint(k.said())
	}
	return c.unreachable("kubectl " + args[0] + " did not print the JSON that was asked for: " + clause(err.Error()))
}

// cutShort is the error of a call whose context has ended.
func (c *Cluster) cutShort(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return c.unreachable("the cluster had not answered when the time to wait was up")
}

func (c *Cluster) unlessCutShort(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return c.cutShort(ctx)
	}
	return err
}

func (c *Cluster) unreachable(cause string) error {
	return contracts.OutOfReach(c.Name + " is unreachable: " + cause)
}
