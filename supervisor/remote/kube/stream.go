package kube

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/supervisor/remote/pod/layout"
)

// Stream is the stdin and stdout of the protocol's server in a pod. It has the methods of a proc.Session.
type Stream struct {
	*kubectl
	cluster *Cluster
	ended   sync.Once
}

// Exec opens a Stream to a home in a pod, once few enough are open. The caller sets its deadlines, and must End it.
func (c *Cluster) Exec(ctx context.Context, pod, home string) (*Stream, error) {
	if err := checkNames(pod, home); err != nil {
		return nil, err
	}
	if streams.take(ctx) != nil {
		return nil, c.cutShort(ctx)
	}
	k, err := c.start("exec", "--stdin", "--container="+layout.Container, pod, "--", program, layout.Command, layout.Serve, home)
	if err != nil {
		streams.give()
		return nil, err
	}
	return &Stream{kubectl: k, cluster: c}, nil
}

// End closes its stdin, and kills it after patience. It may be repeated.
func (s *Stream) End(patience time.Duration) {
	s.ended.Do(func() {
		s.kubectl.End(patience)
		streams.give()
	})
}

// Failure is why a stream ended.
type Failure struct {
	Cause string
	// Permanent says that waiting does not mend it.
	Permanent bool
}

// Explain says, after End, what went wrong. If the stream never worked, it adds what to do.
func (s *Stream) Explain(worked bool) Failure {
	said := s.said()
	// The rest of these is for the pod's Standing to explain.
	if worked || said == "" || hasAny(said, "command terminated", "completed pod", "container not found", `pods "`) && !hasAny(said, "forbidden") {
		return Failure{Cause: cmp.Or(said, "the connection was closed")}
	}
	err := s.cluster.complaint(said)
	_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), s.cluster.Name), ": ")
	return Failure{Cause: cause, Permanent: contracts.Is[contracts.BadInput](err)}
}
