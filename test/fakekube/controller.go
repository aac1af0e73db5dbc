//go:build unix

package fakekube

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$`)
	labelValue = regexp.MustCompile(`^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$`)
	imageName  = regexp.MustCompile(`^[a-z0-9][-a-z0-9._/:]*(:[-\w.]+)?(@sha256:[0-9a-f]{64})?$`)
)

// refusal is what kubectl prints when the API refuses something.
func refusal(reason, words string) error {
	return fmt.Errorf("Error from server (%s): %s", reason, words) //nolint:staticcheck // kubectl's words
}

func overQuota(resource string, used, limit int) string {
	return fmt.Sprintf("exceeded quota: %s, requested: %s=1, used: %[2]s=%d, limited: %[2]s=%[4]d", Quota, resource, used, limit)
}

func (c *Cluster) createJob(manifest []byte, dryRun bool) (*job, error) {
	j := &job{}
	if err := json.Unmarshal(manifest, j); err != nil {
		return nil, fmt.Errorf("error: error parsing STDIN: %w", err)
	}
	name := j.Metadata.Name
	about := fmt.Sprintf(`error when creating "STDIN": jobs.batch %q `, name)
	badLabel := slices.ContainsFunc(slices.Collect(maps.Values(j.Metadata.Labels)), func(v string) bool { return !labelValue.MatchString(v) })
	switch {
	case !objectName.MatchString(name) || badLabel:
		return nil, fmt.Errorf("The Job %q is invalid: metadata: Invalid value", name) //nolint:staticcheck // kubectl's words
	// Admission comes before storage, so a full quota hides that the Job exists.
	case c.jobLimit >= 0 && len(c.jobs) >= c.jobLimit:
		return nil, refusal("Forbidden", about+"is forbidden: "+overQuota("count/jobs.batch", len(c.jobs), c.jobLimit))
	case slices.ContainsFunc(c.jobs, func(other *job) bool { return other.Metadata.Name == name }):
		return nil, refusal("AlreadyExists", about+"already exists")
	}
	j.header = newHeader("batch/v1", "Job", name, j.Metadata.Labels)
	if gjson.GetBytes(j.Spec, "suspend").Bool() {
		j.Status.Conditions.set("Suspended", true, "JobSuspended", "Job suspended")
	}
	if !dryRun {
		c.jobs = append(c.jobs, j)
		c.counts.Jobs[name]++
		c.counts.PeakJobs = max(c.counts.PeakJobs, len(c.jobs))
	}
	return j, nil
}

// reconcile gives Jobs their pods, oldest first, and starts the pods that have all they need.
func (c *Cluster) reconcile() {
	if c.closed {
		return
	}
	used := 0
	for _, p := range c.pods {
		if !p.ended() {
			used++
		}
	}
	for _, j := range c.jobs {
		switch {
		case j.pod != nil || len(j.Status.Conditions) > 0:
		case c.podLimit < 0 || used < c.podLimit:
			c.createPod(j)
			used++
			c.counts.PeakPods = max(c.counts.PeakPods, used)
		case j.refusal == nil:
			j.refusal = &event{
				header: newHeader("v1", "Event", j.Metadata.Name+"."+suffix(16), nil), Involved: j.reference(), Type: "Warning", Last: now(),
				Reason:  "FailedCreate",
				Message: fmt.Sprintf("Error creating: pods %q is forbidden: %s", podName(j), overQuota("pods", used, c.podLimit)),
			}
			c.events = append(c.events, j.refusal)
		}
	}
	for _, p := range c.pods {
		if p.Status.Phase == "Pending" {
			c.startPod(p)
		}
	}
}

func suffix(length int) string { return strings.ToLower(rand.Text()[:length]) }

func podName(j *job) string { return j.Metadata.Name + "-" + suffix(5) }

func (c *Cluster) createPod(j *job) {
	template := gjson.GetBytes(j.Spec, "template")
	name, uid := j.Metadata.Name, j.Metadata.UID
	labels := map[string]string{
		"job-name": name, "batch.kubernetes.io/job-name": name, "controller-uid": uid, "batch.kubernetes.io/controller-uid": uid,
	}
	for key, value := range template.Get("metadata.labels").Map() {
		labels[key] = value.Str
	}
	p := &pod{header: newHeader("v1", "Pod", podName(j), labels), Spec: json.RawMessage(template.Get("spec").Raw), job: j}
	p.Metadata.Owners, p.Status.Phase = []reference{j.reference()}, "Pending"
	j.pod, j.Status.Active, c.pods = p, 1, append(c.pods, p)
	c.tell("ADDED", p)
}

// startPod starts a pod's first container, or says why it waits.
func (c *Cluster) startPod(p *pod) {
	for _, claim := range gjson.GetBytes(p.Spec, "volumes.#.persistentVolumeClaim.claimName").Array() {
		if claim.Str == Claim {
			continue
		}
		if len(p.Status.Conditions) == 0 {
			why := fmt.Sprintf("0/1 nodes are available: persistentvolumeclaim %q not found. not found", claim.Str)
			p.Status.Conditions.set("PodScheduled", false, "Unschedulable", why)
			c.tell("MODIFIED", p)
		}
		return
	}
	if len(p.Status.Containers) == 0 {
		p.Status.Conditions.set("PodScheduled", true, "", "")
		p.Status.Conditions.set("Initialized", true, "", "")
		c.setState(p, containerState{Waiting: &stateDetail{Reason: "ContainerCreating"}}, false)
	}
	spec, waits := c.specOf(p)
	if waits != nil {
		if *waits != *p.Status.Containers[0].State.Waiting {
			c.setState(p, containerState{Waiting: waits}, false)
		}
		return
	}
	container, err := c.runtime(spec)
	if err != nil {
		c.endPod(p, &stateDetail{ExitCode: new(128), Reason: "StartError", Message: "OCI runtime create failed: " + err.Error()})
		return
	}
	p.container, p.Status.Phase = container, "Running"
	running := containerState{Running: &stateDetail{StartedAt: now()}}
	c.setState(p, running, len(spec.Probe) == 0)
	c.working.Go(func() {
		code := container.Wait(func(ready bool) {
			c.change(func() {
				if ready != p.Status.Containers[0].Ready {
					c.setState(p, running, ready)
				}
			})
		})
		c.change(func() {
			end := &stateDetail{ExitCode: &code, Reason: "Error"}
			if p.oomKilled {
				end.Reason = "OOMKilled"
			} else if code == 0 {
				end.Reason = "Completed"
			}
			c.endPod(p, end)
		})
	})
}

// specOf returns what a pod's container is, or else what it waits for.
func (c *Cluster) specOf(p *pod) (spec Spec, waits *stateDetail) {
	container := gjson.GetBytes(p.Spec, "containers.0")
	switch image := container.Get("image").Str; {
	case image == Image:
	case !imageName.MatchString(image):
		return spec, &stateDetail{Reason: "InvalidImageName", Message: fmt.Sprintf(
			"Failed to apply default image tag %q: couldn't parse image name %[1]q: invalid reference format", image)}
	case container.Get("imagePullPolicy").Str == "Never":
		return spec, &stateDetail{Reason: "ErrImageNeverPull", Message: fmt.Sprintf(
			"Container image %q is not present with pull policy of Never", image)}
	default:
		return spec, &stateDetail{Reason: "ErrImagePull", Message: fmt.Sprintf(
			"rpc error: code = NotFound desc = failed to pull and unpack image %q: failed to resolve reference %[1]q: %[1]s: not found", image)}
	}
	spec = Spec{
		Root: filepath.Join(c.dir, p.Metadata.Name), Mounts: map[string]string{},
		Command: words(container.Get("command")), Probe: words(container.Get("readinessProbe.exec.command")),
	}
	for _, name := range words(container.Get("envFrom.#.secretRef.name")) {
		if c.secrets[name] == nil {
			return spec, &stateDetail{Reason: "CreateContainerConfigError", Message: fmt.Sprintf("secret %q not found", name)}
		}
		spec.Env = append(spec.Env, c.secrets[name]...)
	}
	for _, variable := range container.Get("env").Array() {
		spec.Env = append(spec.Env, variable.Get("name").Str+"="+variable.Get("value").Str)
	}
	for _, mount := range container.Get("volumeMounts").Array() {
		source := ""
		if gjson.GetBytes(p.Spec, `volumes.#(name==`+mount.Get("name").Raw+`).persistentVolumeClaim`).Exists() {
			source = filepath.Join(c.ClaimFolder(), mount.Get("subPath").Str)
		}
		spec.Mounts[mount.Get("mountPath").Str] = source
	}
	return spec, nil
}

func words(array gjson.Result) (all []string) {
	for _, word := range array.Array() {
		all = append(all, word.Str)
	}
	return all
}

func (c *Cluster) setState(p *pod, state containerState, ready bool) {
	name := gjson.GetBytes(p.Spec, "containers.0.name").Str
	p.Status.Containers = []containerStatus{{name, ready, state}}
	for _, kind := range []string{"Ready", "ContainersReady"} {
		if ready {
			p.Status.Conditions.set(kind, true, "", "")
		} else {
			p.Status.Conditions.set(kind, false, "ContainersNotReady", "containers with unready status: ["+name+"]")
		}
	}
	c.tell("MODIFIED", p)
}

// endPod ends a pod, and with it its Job, which may not try again.
func (c *Cluster) endPod(p *pod, end *stateDetail) {
	j, all := p.job, &p.job.Status.Conditions
	p.container, p.Status.Phase, j.Status.Active = nil, "Failed", 0
	reason, message := "BackoffLimitExceeded", "Job has reached the specified backoff limit"
	if p.evicted && strings.Contains(gjson.GetBytes(j.Spec, "podFailurePolicy").Raw, "DisruptionTarget") {
		reason = "PodFailurePolicy"
		message = fmt.Sprintf("Pod %s/%s has condition DisruptionTarget matching FailJob rule at index 0", Namespace, p.Metadata.Name)
	}
	kinds := []string{"FailureTarget", "Failed"}
	if *end.ExitCode == 0 {
		p.Status.Phase, kinds = "Succeeded", []string{"SuccessCriteriaMet", "Complete"}
		reason, message = "CompletionsReached", "Reached expected number of succeeded pods"
	}
	for _, kind := range kinds {
		all.set(kind, true, reason, message)
	}
	c.setState(p, containerState{Terminated: end}, false)
	if p.Metadata.Deleted != "" {
		c.removePod(p)
	}
}

func (c *Cluster) deletePod(p *pod) {
	if p.Metadata.Deleted != "" {
		return
	}
	p.Metadata.Deleted = now()
	c.tell("MODIFIED", p)
	switch {
	case p.container != nil:
		p.container.Terminate(time.Duration(cmp.Or(gjson.GetBytes(p.Spec, "terminationGracePeriodSeconds").Int(), 30)) * time.Second)
	case p.ended():
		c.removePod(p)
	default:
		c.endPod(p, &stateDetail{
			ExitCode: new(137), Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
		})
	}
}

func (c *Cluster) removePod(p *pod) {
	c.pods = slices.DeleteFunc(c.pods, func(other *pod) bool { return other == p })
	c.tell("DELETED", p)
}

// tell passes a change on to the watches that select the pod.
func (c *Cluster) tell(change string, p *pod) {
	for k := range c.calls {
		if k.watch != nil && k.watch.matches(&p.header) {
			k.queue(change, p)
		}
	}
}
