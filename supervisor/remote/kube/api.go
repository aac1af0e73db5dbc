// Package kube gives package remote a run's Job in a Kubernetes cluster, and a byte stream to its pod, through the user's own kubectl.
package kube

import (
	"context"
	"errors"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/supervisor/proc"
)

// Cluster is a namespace of a cluster, as one entry of `hosts` uses it.
type Cluster struct{ Name string }

// Job names a run's Job, and has what its manifest needs. Look and Watch need only the ids.
type Job struct {
	RunID, FlowID, Home string
	// Timeout is the run's own limit, or zero.
	Timeout time.Duration
}

// Phase is how far a Job has come.
type Phase string

// The phases. A Standing with Trouble has none.
const (
	Absent  Phase = "absent"
	Queued  Phase = "queued"
	Refused Phase = "refused"
	Up      Phase = "up"
	Ended   Phase = "ended"
)

// Standing is what the cluster says of a Job.
type Standing struct {
	Phase              Phase
	Pod                string
	Ready, Terminating bool
	// ExitCode is that of pid 1 once it has Ended, or -1 if it is not known.
	ExitCode int
	CutOff   contracts.Primary
	Cause    string
	Trouble  error
}

// Stream is the stdin and stdout of the protocol's server in a pod.
type Stream struct{ *proc.Session }

// Failure is why a stream ended.
type Failure struct {
	Cause string
	// Permanent says that waiting does not mend it.
	Permanent bool
}

func (s *Stream) Explain(worked bool) Failure { return Failure{} }

func Pin(ctx context.Context, name string, k host.Kubernetes) (host.Kubernetes, error) {
	return k, errors.ErrUnsupported
}
func Open(name string, k host.Kubernetes) *Cluster { return &Cluster{name} }
func (c *Cluster) Check(ctx context.Context) error { return errors.ErrUnsupported }
func (c *Cluster) Create(ctx context.Context, j Job) (Standing, error) {
	return Standing{}, errors.ErrUnsupported
}
func (c *Cluster) Look(ctx context.Context, j Job) (Standing, error) {
	return Standing{}, errors.ErrUnsupported
}
func (c *Cluster) Watch(ctx context.Context, j Job) <-chan Standing { return nil }
func (c *Cluster) Exec(ctx context.Context, pod, home string) (*Stream, error) {
	return nil, errors.ErrUnsupported
}
func (c *Cluster) Reader(ctx context.Context) (pod string, done func(), err error) {
	return "", nil, errors.ErrUnsupported
}
func (c *Cluster) Delete(ctx context.Context, runIDs ...string) error { return errors.ErrUnsupported }
