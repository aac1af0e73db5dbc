// Package host has the entries of the config's `hosts`: the other places where runs execute.
package host

import (
	"encoding/json"
	"strings"
)

// Entry says how a host is reached: by SSH or by Kubernetes. A run and a flow store it, and so keep to it.
type Entry struct {
	// SSH is a destination as ssh takes it.
	SSH        string      `json:"ssh,omitempty"`
	Kubernetes *Kubernetes `json:"kubernetes,omitempty"`
	// Limit caps a flow's attempts there at once. Zero is no cap.
	Limit int `json:"limit,omitempty"`
	// SendIgnored has the ignored files that .worktreeinclude names travel too.
	SendIgnored bool `json:"send_ignored,omitempty"`
}

// Kubernetes says where a run's Job goes, and what its pod is.
type Kubernetes struct {
	// Context and Namespace are kubectl's current ones unless given. A run stores what they were.
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Image     string `json:"image"`
	// Claim names the PersistentVolumeClaim on which work outlives its pod.
	Claim string `json:"claim,omitempty"`
	// Secret names the Secret whose keys become the pod's variables.
	Secret string `json:"secret,omitempty"`
	// CPU and Memory are Kubernetes quantities.
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
	// KeepS is how long a pod with no claim waits for its result to be fetched. Zero is the default.
	KeepS float64 `json:"keep,omitempty"`
	// Template is a patch of the Job's pod template.
	Template json.RawMessage `json:"template,omitempty"`
}

// Ephemeral reports whether a run's space and session there go once its result has been fetched.
func (e Entry) Ephemeral() bool { return e.Kubernetes != nil && e.Kubernetes.Claim == "" }

// Split returns the hosts in the value of --on or `host`, where commas part them. None gives "", which is this machine.
func Split(on string) []string { return strings.Split(on, ",") }

// Several reports whether such a value leaves a choice.
func Several(on string) bool { return strings.Contains(on, ",") }
