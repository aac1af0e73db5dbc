package conn

import (
	"context"
	"time"

	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/ssh"
	"delegate/supervisor/remote/wire"
)

// Dial connects by ssh.
func Dial(ctx context.Context, a ssh.Address) (*Conn, error) {
	return greet(ctx, a.Host, func(timeout time.Duration) (stream, error) {
		s, err := ssh.Open(a, wire.ServeCommand, timeout)
		if err != nil {
			return stream{}, err
		}
		return stream{Session: s.Session, end: s.End, explain: func(worked bool) failure {
			f := s.Explain(worked)
			return failure{Cause: f.Cause, Permanent: f.Permanent(), NoBinary: f.NoBinary}
		}}, nil
	})
}

// DialPod connects to the server of a home, in a run's pod or a reader's.
func DialPod(ctx context.Context, name string, cluster *kube.Cluster, pod, home string) (*Conn, error) {
	return greet(ctx, name, func(time.Duration) (stream, error) {
		s, err := cluster.Exec(ctx, pod, home)
		if err != nil {
			return stream{}, APITrouble(name, err)
		}
		return stream{Session: s.Session, end: s.End, explain: func(worked bool) failure {
			f := s.Explain(worked)
			return failure{Cause: f.Cause, Permanent: f.Permanent}
		}}, nil
	})
}
