//go:build unix

package fakekube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// call is one invocation of kubectl.
type call struct {
	// ctx ends when kubectl has gone, or its connection is broken.
	ctx            context.Context
	end            context.CancelCauseFunc
	words, command []string
	flags          map[string]string
	stdin          io.Reader
	stdout, stderr io.Writer
	code           int
	// A watch has its selector, and the events that are still to be printed. The cluster's lock guards both.
	watch  selector
	unsent []byte
	news   chan struct{}
}

// invocations has all that the stand-in answers: the words and the flags of each, with * for any value.
var invocations = map[string]struct {
	kind   string
	answer func(*Cluster, *call) error
}{
	"config view --minify --output=json":                                       {"config", (*Cluster).viewConfig},
	"create --filename=- --output=json --validate=false":                       {"create", (*Cluster).create},
	"create --dry-run=server --filename=- --output=json --validate=strict":     {"dry run", (*Cluster).create},
	"get persistentvolumeclaims * --output=json":                               {"get claim", (*Cluster).getClaim},
	"get jobs,pods --output=json --selector=*":                                 {"get jobs", (*Cluster).getJobsAndPods},
	"get events --field-selector=type=Warning,reason!=Unhealthy --output=json": {"get events", (*Cluster).getEvents},
	"get pods --output-watch-events --output=json --selector=* --watch":        {"watch", (*Cluster).watchPods},
	"delete jobs --ignore-not-found --selector=* --wait=false":                 {"delete", (*Cluster).deleteJobs},
	"exec * --container=delegate --stdin":                                      {"exec", (*Cluster).exec},
}

// parse takes a command line apart, and returns its form among the invocations.
func (k *call) parse(args []string) string {
	if i := slices.Index(args, "--"); i >= 0 {
		args, k.command = args[:i], args[i+1:]
	}
	var flags []string
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		switch k.flags[name] = value; {
		case name == "--context" || name == "--namespace":
		case name == "--selector":
			flags = append(flags, name+"=*")
		case strings.HasPrefix(arg, "-"):
			flags = append(flags, arg)
		default:
			k.words = append(k.words, arg)
		}
	}
	form := slices.Clone(k.words)
	if len(form) == 3 || len(form) == 2 && form[0] == "exec" {
		form[len(form)-1] = "*"
	}
	slices.Sort(flags)
	return strings.Join(append(form, flags...), " ")
}

func (c *Cluster) serve(conn net.Conn) {
	defer conn.Close()
	_, line, err := readFrame(conn)
	if err != nil {
		return
	}
	stdin, feed := io.Pipe()
	k := &call{flags: map[string]string{}, stdin: stdin, stderr: frames{conn, stderrFrame}, news: make(chan struct{}, 1)}
	k.stdout = counted{c, &c.counts.Read, frames{conn, stdoutFrame}}
	k.ctx, k.end = context.WithCancelCause(context.Background())
	defer k.end(nil)
	context.AfterFunc(k.ctx, func() { feed.Close() })
	go func() {
		defer k.end(nil)
		for _, data, err := readFrame(conn); err == nil; _, data, err = readFrame(conn) {
			if len(data) == 0 {
				feed.Close()
			}
			_, _ = counted{c, &c.counts.Written, feed}.Write(data) // What comes after the call's end is dropped.
		}
	}()
	if err := c.answer(k, strings.Split(string(line), "\x00")); err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(k.stderr, err)
		k.code = max(k.code, 1)
	}
	_, _ = frames{conn, exitFrame}.Write([]byte{byte(k.code)}) // kubectl may have gone.
}

// counted adds what is written to one of the cluster's counts.
type counted struct {
	cluster *Cluster
	count   *int64
	to      io.Writer
}

func (w counted) Write(p []byte) (int, error) {
	w.cluster.mu.Lock()
	*w.count += int64(len(p))
	w.cluster.mu.Unlock()
	return w.to.Write(p)
}

func (c *Cluster) answer(k *call, args []string) (err error) {
	invocation, known := invocations[k.parse(args)]
	local := invocation.kind == "config"
	var silence chan struct{}
	c.change(func() {
		c.calls[k] = true
		c.counts.Calls[invocation.kind]++
		c.counts.PeakCalls = max(c.counts.PeakCalls, len(c.calls))
		switch {
		case !known || !local && (k.flags["--context"] == "" || k.flags["--namespace"] != Namespace):
			err = fmt.Errorf("error: the stand-in does not know kubectl %q", args)
			c.unknown = append(c.unknown, err)
		case cmp.Or(k.flags["--context"], Context) != Context:
			err = fmt.Errorf("error: cannot locate context %s", k.flags["--context"])
		case local:
		case c.away != "":
			err = errors.New(c.away)
		default:
			silence = c.silence
		}
	})
	defer c.change(func() { delete(c.calls, k) })
	if err != nil {
		return err
	}
	if silence != nil {
		select {
		case <-silence:
		case <-k.ctx.Done():
			return context.Cause(k.ctx)
		}
	}
	return invocation.answer(c, k)
}

// request counts a request to the API, and refuses it if the right is missing. It needs the lock.
func (c *Cluster) request(verb, resource string) error {
	c.counts.Requests++
	if !c.denied[verb+" "+resource] {
		return nil
	}
	group := map[string]string{"jobs": "batch"}[resource]
	return refusal("Forbidden", fmt.Sprintf(`%s is forbidden: User "home" cannot %s resource %q in API group %q in the namespace %q`,
		strings.TrimSuffix(resource+"."+group, "."), verb, resource, group, Namespace))
}

// requestList is request for a list, which kubectl asks for in pages.
func (c *Cluster) requestList(resource string, items int) error {
	const page = 500
	c.counts.Requests += max(items-1, 0) / page
	return c.request("list", resource)
}

func (k *call) print(object []byte) error {
	var text bytes.Buffer
	if err := json.Indent(&text, object, "", "    "); err != nil {
		return err
	}
	_, err := fmt.Fprintln(k.stdout, text.String())
	return err
}

func (c *Cluster) viewConfig(k *call) error {
	return k.print(fmt.Appendf(nil, `{"kind": "Config", "apiVersion": "v1", "current-context": %q,
		"contexts": [{"name": %[1]q, "context": {"cluster": %[1]q, "user": "home", "namespace": %q}}]}`, Context, Namespace))
}

func (c *Cluster) create(k *call) error {
	manifest, err := io.ReadAll(k.stdin)
	if err != nil {
		return err
	}
	if gjson.GetBytes(manifest, "kind").Str == "List" {
		return c.reviewAccess(k, gjson.GetBytes(manifest, "items.#.spec.resourceAttributes").Array())
	}
	var made []byte
	c.change(func() {
		var j *job
		dryRun := k.flags["--dry-run"] != ""
		if err = c.request("create", "jobs"); err == nil {
			j, err = c.createJob(manifest, dryRun)
		}
		if err == nil && !dryRun && c.lostReplies > 0 {
			c.lostReplies--
			c.counts.Faults++
			err = errors.New(`error: error when creating "STDIN": Post "https://127.0.0.1:6443/apis/batch/v1/jobs": http2: client connection lost`)
		}
		made = encode(j)
	})
	if err != nil {
		return err
	}
	return k.print(made)
}

func (c *Cluster) reviewAccess(k *call, rights []gjson.Result) error {
	for _, right := range rights {
		resource := strings.TrimSuffix(right.Get("resource").Str+"/"+right.Get("subresource").Str, "/")
		var refused error
		c.change(func() { refused = c.request(right.Get("verb").Str, resource) })
		err := k.print(fmt.Appendf(nil, `{"kind": "SelfSubjectAccessReview", "apiVersion": "authorization.k8s.io/v1", "metadata": {},
			"spec": {"resourceAttributes": %s}, "status": {"allowed": %t}}`, right.Raw, refused == nil))
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) getClaim(k *call) (err error) {
	if c.change(func() { err = c.request("get", "persistentvolumeclaims") }); err != nil {
		return err
	}
	if k.words[2] != Claim {
		return refusal("NotFound", fmt.Sprintf("persistentvolumeclaims %q not found", k.words[2]))
	}
	return k.print(fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": %q},
		"spec": {"accessModes": ["ReadWriteOnce"]}, "status": {"phase": "Bound"}}`, Claim))
}

func (c *Cluster) listJobs(s selector) (items []json.RawMessage) {
	for _, j := range c.jobs {
		if s.matches(&j.header) {
			items = append(items, encode(j))
		}
	}
	return items
}

func (c *Cluster) listPods(s selector) (items []json.RawMessage) {
	for _, p := range c.pods {
		if s.matches(&p.header) {
			items = append(items, encode(p))
		}
	}
	return items
}

// listEvents has those of deleted Jobs too, which a real cluster keeps for an hour.
func (c *Cluster) listEvents() (items []json.RawMessage) {
	for _, e := range c.events {
		items = append(items, encode(e))
	}
	return items
}

func listOf(items []json.RawMessage) []byte {
	return encode(list{header{APIVersion: "v1", Kind: "List"}, append([]json.RawMessage{}, items...)})
}

func (c *Cluster) getJobsAndPods(k *call) (err error) {
	var jobs, pods []json.RawMessage
	s := parseSelector(k.flags["--selector"])
	c.change(func() {
		jobs, pods = c.listJobs(s), c.listPods(s)
		err = errors.Join(c.requestList("jobs", len(jobs)), c.requestList("pods", len(pods)))
	})
	if err != nil {
		return err
	}
	return k.print(listOf(append(jobs, pods...)))
}

func (c *Cluster) getEvents(k *call) (err error) {
	var events []json.RawMessage
	c.change(func() {
		events = c.listEvents()
		err = c.requestList("events", len(events))
	})
	if err != nil {
		return err
	}
	return k.print(listOf(events))
}

func (c *Cluster) watchPods(k *call) (err error) {
	c.change(func() {
		if err = errors.Join(c.requestList("pods", len(c.pods)), c.request("watch", "pods")); err != nil {
			return
		}
		k.watch = parseSelector(k.flags["--selector"])
		c.counts.PeakWatches = max(c.counts.PeakWatches, c.watches())
		for _, p := range c.pods {
			if k.watch.matches(&p.header) {
				k.queue("ADDED", p)
			}
		}
	})
	for err == nil {
		select {
		case <-k.news:
		case <-k.ctx.Done():
			return context.Cause(k.ctx)
		}
		c.mu.Lock()
		lines := k.unsent
		k.unsent = nil
		c.mu.Unlock()
		_, err = k.stdout.Write(lines)
	}
	return err
}

func (k *call) queue(change string, p *pod) {
	k.unsent = append(append(k.unsent, encode(watchEvent{change, p})...), '\n')
	select {
	case k.news <- struct{}{}:
	default:
	}
}

func (c *Cluster) deleteJobs(k *call) (err error) {
	var said bytes.Buffer
	s := parseSelector(k.flags["--selector"])
	c.change(func() {
		err = c.request("list", "jobs")
		c.jobs = slices.DeleteFunc(c.jobs, func(j *job) bool {
			if err != nil || !s.matches(&j.header) {
				return false
			}
			if err = c.request("delete", "jobs"); err != nil {
				return false
			}
			if j.pod != nil {
				c.deletePod(j.pod)
			}
			fmt.Fprintf(&said, "job.batch %q deleted from %s namespace\n", j.Metadata.Name, Namespace)
			return true
		})
	})
	if err == nil {
		_, err = io.WriteString(k.stdout, cmp.Or(said.String(), "No resources found\n"))
	}
	return err
}
