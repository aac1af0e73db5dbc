package kube

import (
	"slices"

	"delegate/supervisor/remote/pod/layout"
)

// resource is what we read of a Job or of a pod.
type resource struct {
	Kind     string
	Metadata struct {
		Name, UID         string
		DeletionTimestamp string
		Labels            struct {
			Run string `json:"delegate/run"`
		}
		OwnerReferences []struct{ UID string }
	}
	Status struct {
		Phase, Reason, Message                   string
		Conditions                               []condition
		ContainerStatuses, InitContainerStatuses []containerStatus
	}
	// heard is the number of the watch that last told of a pod, and gone says that it told of its end.
	heard int
	gone  bool
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name  string
	Ready bool
	State struct {
		Running             *struct{}
		Waiting, Terminated *containerState
	}
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

type event struct {
	InvolvedObject                 struct{ UID string }
	Reason, Message, LastTimestamp string
}

type list[T any] struct{ Items []T }

// condition finds one of a type that has that status.
func (r *resource) condition(kind, status string) (condition, bool) {
	for _, c := range r.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c, true
		}
	}
	return condition{}, false
}

// main is our container. The cluster may have put others beside it.
func (r *resource) main() (none containerStatus) {
	for _, c := range r.Status.ContainerStatuses {
		if c.Name == layout.Container {
			return c
		}
	}
	return none
}

// leaving reports whether a pod has been deleted, whether or not it is still there.
func (r *resource) leaving() bool { return r.gone || r.Metadata.DeletionTimestamp != "" }

// belongsTo tells a Job's pod from that of an earlier Job of the same name.
func (r *resource) belongsTo(job *resource) bool {
	owners := r.Metadata.OwnerReferences
	return job == nil || len(owners) == 0 || owners[0].UID == job.Metadata.UID
}

// claim is what we read of a PersistentVolumeClaim.
type claim struct {
	Metadata struct{ DeletionTimestamp string }
	Spec     struct{ AccessModes []string }
	Status   struct{ Phase string }
}

// oneNode reports whether only one node at a time can mount it.
func (c claim) oneNode() bool {
	return slices.Contains(c.Spec.AccessModes, "ReadWriteOnce") && !slices.Contains(c.Spec.AccessModes, "ReadWriteMany")
}
