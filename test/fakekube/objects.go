//go:build unix

package fakekube

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The shapes and the words in this package are those of Kubernetes 1.34.

type header struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
}

type metadata struct {
	Name      string            `json:"name,omitempty"`
	Namespace string            `json:"namespace,omitempty"`
	UID       string            `json:"uid,omitempty"`
	Created   string            `json:"creationTimestamp,omitempty"`
	Deleted   string            `json:"deletionTimestamp,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Owners    []reference       `json:"ownerReferences,omitempty"`
}

type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

func newHeader(version, kind, name string, labels map[string]string) header {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	uid := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	return header{version, kind, metadata{Name: name, Namespace: Namespace, UID: uid, Created: now(), Labels: labels}}
}

func (h *header) reference() reference {
	return reference{h.APIVersion, h.Kind, h.Metadata.Name, h.Metadata.UID}
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Since   string `json:"lastTransitionTime"`
}

type conditions []condition

func (all *conditions) set(kind string, holds bool, reason, message string) {
	c := condition{kind, map[bool]string{true: "True", false: "False"}[holds], reason, message, now()}
	*all = append(slices.DeleteFunc(*all, func(other condition) bool { return other.Type == kind }), c)
}

type job struct {
	header
	Spec   json.RawMessage `json:"spec"`
	Status struct {
		Active     int        `json:"active,omitempty"`
		Conditions conditions `json:"conditions,omitempty"`
	} `json:"status"`
	// pod is the only one that the Job has or had. refusal is the event of one that it could not make.
	pod     *pod
	refusal *event
}

type pod struct {
	header
	Spec   json.RawMessage `json:"spec"`
	Status struct {
		Phase      string            `json:"phase"`
		Conditions conditions        `json:"conditions,omitempty"`
		Containers []containerStatus `json:"containerStatuses,omitempty"`
	} `json:"status"`
	job *job
	// container is set while it runs.
	container          Container
	evicted, oomKilled bool
}

func (p *pod) ended() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

type containerStatus struct {
	Name  string         `json:"name"`
	Ready bool           `json:"ready"`
	State containerState `json:"state"`
}

type containerState struct {
	Waiting    *stateDetail `json:"waiting,omitempty"`
	Running    *stateDetail `json:"running,omitempty"`
	Terminated *stateDetail `json:"terminated,omitempty"`
}

type stateDetail struct {
	ExitCode  *int   `json:"exitCode,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Message   string `json:"message,omitempty"`
	StartedAt string `json:"startedAt,omitempty"`
}

type event struct {
	header
	Involved reference `json:"involvedObject"`
	Type     string    `json:"type"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Last     string    `json:"lastTimestamp"`
}

type list struct {
	header
	Items []json.RawMessage `json:"items"`
}

func encode[T *job | *pod | *event | list | watchEvent](object T) []byte {
	data, _ := json.Marshal(object) // Its raw parts were read from JSON.
	return data
}

type watchEvent struct {
	Type   string `json:"type"`
	Object *pod   `json:"object"`
}

// selector has the values that each label may have.
type selector map[string][]string

// parseSelector reads terms of the forms a=b and a in (b,c).
func parseSelector(text string) selector {
	s := selector{}
	for text != "" {
		var term string
		if key, rest, _ := strings.Cut(text, " in ("); key != text && !strings.ContainsAny(key, ",=") {
			term, text, _ = strings.Cut(rest, ")")
			s[key], text = strings.Split(term, ","), strings.TrimPrefix(text, ",")
			continue
		}
		term, text, _ = strings.Cut(text, ",")
		key, value, _ := strings.Cut(term, "=")
		s[key] = []string{value}
	}
	return s
}

func (s selector) matches(h *header) bool {
	for key, values := range s {
		if value, has := h.Metadata.Labels[key]; !has || !slices.Contains(values, value) {
			return false
		}
	}
	return true
}
