// Package kube gives package remote a run's Job in a Kubernetes cluster, and a byte
// stream to its pod, through the user's own kubectl.
//
// An error is a contracts.BadInput if waiting does not mend it, and else a contracts.OutOfReach.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"delegate/contracts/host"
)

// Cluster is a namespace of a cluster, as one entry of `hosts` uses it.
type Cluster struct {
	// Name is the entry's.
	Name  string
	entry host.Kubernetes

	checked  remembered[struct{}]
	claim    remembered[claim]
	warnings remembered[map[string]string]
	watch    watch
	asks     batcher[map[string]observation]
	deletes  batcher[struct{}]
	full     atomic.Pointer[fullQuota]
	reader   reader
}

var (
	opened   sync.Mutex
	clusters = map[string]*Cluster{}
)

// Open returns the same Cluster for the same pinned entry, so that a process has one watch and one reader.
func Open(name string, k host.Kubernetes) *Cluster {
	key, _ := json.Marshal(k) // A template that is not JSON is refused later.
	opened.Lock()
	defer opened.Unlock()
	c := clusters[name+string(key)]
	if c == nil {
		c = &Cluster{Name: name, entry: k}
		clusters[name+string(key)] = c
	}
	return c
}

// Pin fills in kubectl's current context and its namespace, so that a run stays where it began. It needs no network.
func Pin(ctx context.Context, name string, k host.Kubernetes) (host.Kubernetes, error) {
	if k.Context != "" && k.Namespace != "" {
		return k, nil
	}
	c := &Cluster{Name: name, entry: host.Kubernetes{Context: k.Context}}
	config, err := first[struct {
		Contexts []struct {
			Name    string
			Context struct{ Namespace string }
		}
	}](ctx, c, nil, "config", "view", "--minify", "--output=json")
	if err != nil {
		return k, err
	}
	if len(config.Contexts) == 0 {
		return k, c.noContext()
	}
	current := config.Contexts[0]
	k.Context, k.Namespace = current.Name, cmp.Or(k.Namespace, current.Context.Namespace, "default")
	return k, nil
}
