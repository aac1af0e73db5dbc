//go:build unix

// Package fakekube stands in for kubectl and its cluster, so that tests need neither root nor a node.
//
// The cluster lives in the test's process, and has one namespace. It answers only the invocations that delegate
// makes (kubectl.go), turns Jobs into pods (controller.go) and runs those as plain processes (process.go).
// It isolates nothing, and knows no scheduling, pod security or deadline: `make test-kube` shows those.
package fakekube

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// What the cluster has.
const (
	Context   = "standin"
	Namespace = "agents"
	Image     = "localhost/delegate:1"
	Claim     = "state"
	Quota     = "pod-limit"
)

// Cluster is the stand-in, as its administrator sees it.
type Cluster struct {
	dir      string
	runtime  Runtime
	listener net.Listener
	// working counts the calls and the containers.
	working sync.WaitGroup

	mu     sync.Mutex // guards the rest
	jobs   []*job
	pods   []*pod
	events []*event
	calls  map[*call]bool
	// podLimit and jobLimit are the quota. Below zero there is none.
	podLimit, jobLimit int
	secrets            map[string][]string
	denied             map[string]bool
	// away is what kubectl says while it cannot reach the API. silence is open while the API says nothing at all.
	away        string
	silence     chan struct{}
	lostReplies int
	cut         *Cut
	counts      Counts
	unknown     []error
	closed      bool
}

// Counts is what has been asked of the cluster.
type Counts struct {
	// Calls counts the invocations of kubectl by kind, such as "create", "get events", "watch" or "exec".
	Calls map[string]int
	// Requests is how many the real kubectl sends to the API for them, once it has cached the API's discovery.
	Requests int
	// Read and Written are the bytes of kubectl's stdout and stdin, and Carried is the part of both that was exec's.
	Read, Written, Carried int64
	// Jobs counts those that were made, by their names, and Faults the replies lost and the execs cut.
	Jobs   map[string]int
	Faults int
	// The most at once.
	PeakCalls, PeakWatches, PeakJobs, PeakPods int
}

// Start starts an empty cluster, whose containers runtime runs.
func Start(runtime Runtime) (*Cluster, error) {
	// The folder's name is short because a socket's must be.
	dir, err := os.MkdirTemp("", "kube")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		dir: dir, runtime: runtime, calls: map[*call]bool{}, podLimit: -1, jobLimit: -1, secrets: map[string][]string{},
		denied: map[string]bool{}, counts: Counts{Calls: map[string]int{}, Jobs: map[string]int{}},
	}
	self, err := os.Executable()
	err = errors.Join(err, os.Mkdir(c.ClaimFolder(), 0o755), os.Mkdir(c.BinFolder(), 0o755),
		os.Symlink(self, filepath.Join(c.BinFolder(), "kubectl")))
	if err == nil {
		c.listener, err = net.Listen("unix", c.Kubeconfig())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	c.working.Go(func() {
		for conn, err := c.listener.Accept(); err == nil; conn, err = c.listener.Accept() {
			c.working.Go(func() { c.serve(conn) })
		}
	})
	return c, nil
}

// BinFolder has kubectl, for PATH.
func (c *Cluster) BinFolder() string { return filepath.Join(c.dir, "bin") }

// Kubeconfig is for KUBECONFIG.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "api") }

// ClaimFolder has the files of the claim.
func (c *Cluster) ClaimFolder() string { return filepath.Join(c.dir, "claim") }

// Close kills every container, and reports the invocations that the stand-in did not know.
func (c *Cluster) Close() error {
	err := c.listener.Close()
	c.change(func() {
		c.closed, c.away = true, refusedConnection
		c.hangUp(func(*call) bool { return true }, refusedConnection)
		for _, p := range c.pods {
			if p.container != nil {
				p.container.Kill()
			}
		}
	})
	c.working.Wait()
	return errors.Join(err, errors.Join(c.unknown...), os.RemoveAll(c.dir))
}

// change does something under the lock, and then lets the controllers catch up.
func (c *Cluster) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	c.reconcile()
}

// LimitPods sets the quota on pods.
func (c *Cluster) LimitPods(count int) { c.change(func() { c.podLimit = count }) }

// LimitJobs sets the quota on Jobs.
func (c *Cluster) LimitJobs(count int) { c.change(func() { c.jobLimit = count }) }

// PutSecret adds a key to a Secret.
func (c *Cluster) PutSecret(name, key, value string) {
	c.change(func() { c.secrets[name] = append(c.secrets[name], key+"="+value) })
}

// Deny takes a right from kubectl's user.
func (c *Cluster) Deny(verb, resource string) {
	c.change(func() { c.denied[verb+" "+resource] = true })
}

// AddJob makes a Job from its manifest, whatever the user's rights.
func (c *Cluster) AddJob(manifest string) (err error) {
	c.change(func() { _, err = c.createJob([]byte(manifest), false) })
	return err
}

const refusedConnection = "The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?"

// GoAway breaks every connection, and refuses new ones until ComeBack. The pods go on.
func (c *Cluster) GoAway() {
	c.change(func() {
		c.away = refusedConnection
		c.hangUp(func(*call) bool { return true }, "error: unexpected EOF")
	})
}

// FallSilent has new calls wait for ComeBack.
func (c *Cluster) FallSilent() { c.change(func() { c.silence = make(chan struct{}) }) }

// ComeBack undoes GoAway and FallSilent.
func (c *Cluster) ComeBack() {
	c.change(func() {
		if c.silence != nil {
			close(c.silence)
		}
		c.away, c.silence = "", nil
	})
}

// EndWatches ends them as the API does after a while: kubectl says nothing, and exits with 0.
func (c *Cluster) EndWatches() {
	c.change(func() { c.hangUp(func(k *call) bool { return k.watch != nil }, "") })
}

func (c *Cluster) hangUp(which func(*call) bool, words string) {
	for k := range c.calls {
		if !which(k) {
			continue
		}
		if k.watch = nil; words == "" {
			k.end(context.Canceled)
		} else {
			k.end(errors.New(words))
		}
	}
}

// LoseReply has the next Job be made, and its kubectl fail.
func (c *Cluster) LoseReply() { c.change(func() { c.lostReplies++ }) }

// Cut breaks the next exec that carries more than so many bytes in one direction.
type Cut struct {
	ToPod bool
	After int64
}

// CutExec sets a Cut, which acts once.
func (c *Cluster) CutExec(cut Cut) { c.change(func() { c.cut = &cut }) }

// DeletePod deletes a Job's pod, and reports whether there was one.
func (c *Cluster) DeletePod(job string) bool { return c.withPod(job, c.deletePod) }

// EvictPod is DeletePod by the eviction API.
func (c *Cluster) EvictPod(job string) bool {
	return c.withPod(job, func(p *pod) {
		p.evicted = true
		p.Status.Conditions.set("DisruptionTarget", true, "EvictionByEvictionAPI", "Eviction API: evicting")
		c.deletePod(p)
	})
}

// EndGrace kills a pod that has been told to end, if it is ready and so only waits for its result to be fetched.
func (c *Cluster) EndGrace(job string) {
	c.withPod(job, func(p *pod) {
		if p.Metadata.Deleted != "" && p.container != nil && p.Status.Containers[0].Ready {
			p.container.Kill()
		}
	})
}

// ExhaustMemory kills all of a pod's processes at once, as cgroup v2 does.
func (c *Cluster) ExhaustMemory(job string) bool {
	return c.withPod(job, func(p *pod) {
		if p.oomKilled = p.container != nil; p.oomKilled {
			p.container.Kill()
		}
	})
}

func (c *Cluster) withPod(job string, do func(*pod)) (found bool) {
	c.change(func() {
		i := slices.IndexFunc(c.pods, func(p *pod) bool { return p.job.Metadata.Name == job })
		if found = i >= 0; found {
			do(c.pods[i])
		}
	})
	return found
}

// Jobs lists their names, sorted.
func (c *Cluster) Jobs() (names []string) {
	c.change(func() {
		for _, j := range c.jobs {
			names = append(names, j.Metadata.Name)
		}
	})
	slices.Sort(names)
	return names
}

// Pods lists their names, sorted.
func (c *Cluster) Pods() (names []string) {
	c.change(func() {
		for _, p := range c.pods {
			names = append(names, p.Metadata.Name)
		}
	})
	slices.Sort(names)
	return names
}

// Objects is the JSON of every Job, pod and event.
func (c *Cluster) Objects() (text string) {
	c.change(func() { text = string(listOf(slices.Concat(c.listJobs(nil), c.listPods(nil), c.listEvents()))) })
	return text
}

// Watches counts those that are open.
func (c *Cluster) Watches() (count int) {
	c.change(func() { count = c.watches() })
	return count
}

func (c *Cluster) watches() (count int) {
	for k := range c.calls {
		if k.watch != nil {
			count++
		}
	}
	return count
}

// Counts returns the counts so far.
func (c *Cluster) Counts() (counts Counts) {
	c.change(func() {
		counts = c.counts
		counts.Calls, counts.Jobs = maps.Clone(counts.Calls), maps.Clone(counts.Jobs)
	})
	return counts
}
