package kube

import (
	"cmp"
	"encoding/json"
	"path"
	"strconv"
	"strings"
	"time"

	"delegate/supervisor/remote/pod/layout"
)

// Job names a run's Job, and has what its manifest needs. Look and Watch need only the ids.
type Job struct {
	RunID, FlowID, Home string
	// Timeout is the run's own limit, or zero.
	Timeout time.Duration
}

// The labels of Jobs and pods.
const (
	managerLabel = "app.kubernetes.io/managed-by"
	runLabel     = "delegate/run"
	flowLabel    = "delegate/flow"
	claimLabel   = "delegate/claim"
	// ours selects all that delegate has made.
	ours = managerLabel + "=" + program
)

const (
	program     = "delegate"
	stateVolume = "state"
	// user owns the claim's files, whatever the image's own user is.
	user = 1000
	day  = 24 * time.Hour
)

// The parts of Kubernetes' types that we write.
type (
	jobManifest struct {
		APIVersion string   `json:"apiVersion"`
		Kind       string   `json:"kind"`
		Metadata   labelled `json:"metadata"`
		Spec       jobSpec  `json:"spec"`
	}
	labelled struct {
		Name   string            `json:"name,omitempty"`
		Labels map[string]string `json:"labels"`
	}
	jobSpec struct {
		BackoffLimit  int             `json:"backoffLimit"`
		Deadline      int64           `json:"activeDeadlineSeconds"`
		TTL           int64           `json:"ttlSecondsAfterFinished"`
		FailurePolicy json.RawMessage `json:"podFailurePolicy"`
		Template      json.RawMessage `json:"template"`
	}
	podTemplate struct {
		Metadata podMetadata `json:"metadata"`
		Spec     podSpec     `json:"spec"`
	}
	podMetadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	}
	podSpec struct {
		RestartPolicy string          `json:"restartPolicy"`
		MountToken    bool            `json:"automountServiceAccountToken"`
		ServiceLinks  bool            `json:"enableServiceLinks"`
		Grace         int             `json:"terminationGracePeriodSeconds"`
		Security      podSecurity     `json:"securityContext"`
		Affinity      json.RawMessage `json:"affinity,omitempty"`
		Containers    []container     `json:"containers"`
		Volumes       []volume        `json:"volumes"`
	}
	podSecurity struct {
		NonRoot     bool   `json:"runAsNonRoot"`
		User        int    `json:"runAsUser"`
		Group       int    `json:"runAsGroup"`
		FSGroup     int    `json:"fsGroup"`
		GroupChange string `json:"fsGroupChangePolicy"`
		Seccomp     struct {
			Type string `json:"type"`
		} `json:"seccompProfile"`
	}
	container struct {
		Name          string          `json:"name"`
		Image         string          `json:"image"`
		Command       []string        `json:"command"`
		Args          []string        `json:"args,omitempty"`
		Env           []variable      `json:"env"`
		EnvFrom       []envSource     `json:"envFrom,omitempty"`
		Resources     json.RawMessage `json:"resources"`
		Mounts        []mount         `json:"volumeMounts"`
		Readiness     *probe          `json:"readinessProbe,omitempty"`
		Security      json.RawMessage `json:"securityContext"`
		MessagePolicy string          `json:"terminationMessagePolicy"`
	}
	variable struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	envSource struct {
		Secret named `json:"secretRef"`
	}
	named struct {
		Name string `json:"name"`
	}
	resources struct {
		CPU    string `json:"cpu,omitempty"`
		Memory string `json:"memory,omitempty"`
	}
	mount struct {
		Name     string `json:"name"`
		Path     string `json:"mountPath"`
		SubPath  string `json:"subPath,omitempty"`
		ReadOnly bool   `json:"readOnly,omitempty"`
	}
	probe struct {
		Exec struct {
			Command []string `json:"command"`
		} `json:"exec"`
		Period   int `json:"periodSeconds"`
		Timeout  int `json:"timeoutSeconds"`
		Failures int `json:"failureThreshold"`
	}
	volume struct {
		Name     string      `json:"name"`
		Claim    claimSource `json:"persistentVolumeClaim,omitzero"`
		EmptyDir *struct{}   `json:"emptyDir,omitempty"`
	}
	claimSource struct {
		Name     string `json:"claimName"`
		ReadOnly bool   `json:"readOnly,omitempty"`
	}
)

// failurePolicy changes no outcome, since nothing is retried. It has the Job say why its pod ended, after the pod has gone.
const failurePolicy = `{"rules":[{"action":"FailJob","onPodConditions":[{"type":"DisruptionTarget","status":"True"}]},` +
	`{"action":"FailJob","onExitCodes":{"containerName":"` + layout.Container + `","operator":"NotIn","values":[0]}}]}`

const containerSecurity = `{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}`

// draft is a Job before the user's template is laid over it.
type draft struct {
	name          string
	pod           podTemplate
	deadline, ttl time.Duration
}

// runDraft is the Job of a run.
func (c *Cluster) runDraft(j Job, on claim) draft {
	keep := cmp.Or(time.Duration(c.entry.KeepS*float64(time.Second)), 3*day)
	if c.entry.Claim != "" {
		keep = 2 * time.Minute
	}
	pod := c.basePod(j.RunID, on, layout.Run, j.Home, j.RunID, strconv.FormatInt(max(1, seconds(keep)), 10))
	if j.FlowID != "" {
		pod.Metadata.Labels[flowLabel] = j.FlowID
	}
	main := &pod.Spec.Containers[0]
	main.EnvFrom = c.keys()
	main.Readiness = &probe{Period: 2, Timeout: 10, Failures: 1}
	main.Readiness.Exec.Command = []string{program, layout.Command, layout.Ready}
	if c.entry.Claim != "" {
		main.Mounts = []mount{part(path.Join(layout.Homes, j.Home)), part(layout.History)}
	}
	// The deadline is for a pid 1 that hangs. It also counts the time in the queue, so it is far.
	return draft{j.RunID, pod, 14*day + keep + 2*cmp.Or(j.Timeout, 30*day), 3 * day}
}

// readerDraft is a Job that sees the whole claim, and ends when it is idle.
func (c *Cluster) readerDraft(name string, on claim) draft {
	return draft{name, c.basePod(name, on, layout.Read), day, time.Minute}
}

func (c *Cluster) keys() []envSource {
	if c.entry.Secret == "" {
		return nil
	}
	return []envSource{{named{c.entry.Secret}}}
}

func part(folder string) mount {
	return mount{Name: stateVolume, Path: path.Join(layout.State, folder), SubPath: folder}
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

func (c *Cluster) basePod(name string, on claim, role ...string) podTemplate {
	// With limits that equal its requests, a pod is the last that a node under pressure evicts.
	size := resources{c.entry.CPU, c.entry.Memory}
	pod := podTemplate{
		Metadata: podMetadata{
			Labels: map[string]string{managerLabel: program, runLabel: name},
			// The autoscalers would otherwise move it to save a node, which ends the run.
			Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"},
		},
		Spec: podSpec{
			RestartPolicy: "Never", Grace: layout.GraceSeconds,
			Security: podSecurity{NonRoot: true, User: user, Group: user, FSGroup: user, GroupChange: "OnRootMismatch"},
			Containers: []container{{
				Name: layout.Container, Image: c.entry.Image, Command: append([]string{program, layout.Command}, role...),
				Env:       []variable{{layout.StateVar, layout.State}, {layout.HistoryVar, path.Join(layout.State, layout.History)}},
				Resources: encode(map[string]resources{"requests": size, "limits": size}),
				Mounts:    []mount{{Name: stateVolume, Path: layout.State}},
				Security:  json.RawMessage(containerSecurity), MessagePolicy: "FallbackToLogsOnError",
			}},
			Volumes: []volume{{Name: stateVolume, EmptyDir: &struct{}{}}},
		},
	}
	pod.Spec.Security.Seccomp.Type = "RuntimeDefault"
	if c.entry.Claim != "" {
		pod.Spec.Volumes = []volume{{Name: stateVolume, Claim: claimSource{Name: c.entry.Claim}}}
	}
	if on.oneNode() {
		// On any other node the pod would wait for the volume until all the rest had ended.
		label := strings.TrimRight(c.entry.Claim[:min(63, len(c.entry.Claim))], ".-")
		pod.Metadata.Labels[claimLabel] = label
		pod.Spec.Affinity = json.RawMessage(`{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":` +
			`"kubernetes.io/hostname","labelSelector":{"matchLabels":` + string(encode(map[string]string{claimLabel: label})) + `}}]}}`)
	}
	return pod
}

func (c *Cluster) manifest(d draft) ([]byte, error) {
	template, err := c.patched(d.pod)
	if err != nil {
		return nil, err
	}
	return encode(jobManifest{
		APIVersion: "batch/v1", Kind: "Job", Metadata: labelled{d.name, d.pod.Metadata.Labels},
		Spec: jobSpec{Deadline: seconds(d.deadline), TTL: seconds(d.ttl), FailurePolicy: json.RawMessage(failurePolicy), Template: template},
	}), nil
}

// encode is for values that cannot fail to be JSON.
func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
