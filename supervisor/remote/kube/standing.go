package kube

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/remote/pod/layout"
)

// Phase is how far a Job has come.
type Phase string

// The phases. A Standing with Trouble has none.
const (
	// Absent has neither a Job nor a pod.
	Absent Phase = "absent"
	// Queued waits for something that may yet come: a quota, a node, a volume, an image or a Secret.
	Queued Phase = "queued"
	// Refused can never start.
	Refused Phase = "refused"
	// Up has a pod that takes an Exec.
	Up Phase = "up"
	// Ended had a pod.
	Ended Phase = "ended"
)

// Standing is what the cluster says of a Job.
type Standing struct {
	Phase Phase
	Pod   string
	// Ready says that the pod has something for us, and Terminating that it has been told to end.
	Ready, Terminating bool
	// ExitCode is that of pid 1 once it has Ended, or -1 if it is not known.
	ExitCode int
	// CutOff is set if the cluster has ended the pod, or is ending it.
	CutOff contracts.Primary
	// Cause is one line, in the cluster's own words where it has any.
	Cause string
	// Trouble is a failure to ask, which says nothing of the Job.
	Trouble error
}

// observation is what has been seen of one run.
type observation struct {
	job  *resource
	pods []*resource
	// warning is the latest event of what waits without saying why.
	warning string
}

// pod is the Job's, or nil. Without a Job, a pod may still be on its way out.
func (s observation) pod() (found *resource) {
	for _, p := range s.pods {
		if p.belongsTo(s.job) && (found == nil || found.gone || found.leaving() && !p.gone) {
			found = p
		}
	}
	return found
}

// silent returns the uid of a Job or a pod of which only an event can say why it waits.
func (s observation) silent() string {
	switch pod := s.pod(); {
	case s.standing().Phase != Queued:
		return ""
	case pod == nil:
		return s.job.Metadata.UID
	case waiting(pod).Phase == "":
		return pod.Metadata.UID
	}
	return ""
}

func (s observation) standing() Standing {
	pod := s.pod()
	switch {
	case pod != nil:
		standing := s.ofPod(pod)
		standing.Pod, standing.Cause = pod.Metadata.Name, clause(standing.Cause)
		return standing
	case s.job == nil:
		return Standing{Phase: Absent}
	}
	if ended, ok := jobEnd(s.job); ok {
		return ended
	} else if s.warning != "" {
		return notAdmitted(s.warning)
	}
	return Standing{Phase: Queued, Cause: "the Job has no pod yet"}
}

func (s observation) ofPod(pod *resource) Standing {
	main := pod.main()
	cutOff, cause := interference(pod)
	switch end := main.State.Terminated; {
	case end != nil:
		return containerEnd(*end, cutOff, cause)
	case main.State.Running != nil && !pod.gone && pod.Status.Phase != "Failed":
		// A node that drains or is lost marks the pod before it is deleted.
		return Standing{Phase: Up, Ready: main.Ready, Terminating: cutOff != "", CutOff: cutOff, Cause: cause}
	case cutOff != "":
		return Standing{Phase: Ended, ExitCode: -1, CutOff: cutOff, Cause: cause}
	case pod.Status.Phase == "Failed":
		return failedEarly(pod)
	}
	if standing := waiting(pod); standing.Phase != "" {
		return standing
	}
	if hasAny(s.warning, initKilled) {
		return refused(initKilled, "raise `memory`")
	}
	return Standing{Phase: Queued, Cause: cmp.Or(s.warning, podStarting)}
}

// interference says whether the cluster, or one of its users, has told a pod to end.
func interference(pod *resource) (contracts.Primary, string) {
	if c, ok := pod.condition("DisruptionTarget", "True"); ok {
		return contracts.ByEvicted, words(c.Reason, c.Message)
	}
	switch reason := pod.Status.Reason; {
	case reason == "DeadlineExceeded":
		return contracts.ByPodDeleted, words(reason, pod.Status.Message)
	case reason != "" && pod.Status.Phase == "Failed":
		// The kubelet gives a reason only for a pod that it has evicted or turned away.
		return contracts.ByEvicted, words(reason, pod.Status.Message)
	case pod.leaving():
		return contracts.ByPodDeleted, podDeleted
	}
	return "", ""
}

const (
	podStarting = "the pod is starting"
	// initKilled is runc's word for a limit under which nothing starts.
	initKilled = "container init was OOM-killed"
	podDeleted = "the pod was deleted"
)

// exitKilled is the exit code after SIGKILL.
const exitKilled = 137

func containerEnd(end containerState, cutOff contracts.Primary, cause string) Standing {
	s := Standing{Phase: Ended, ExitCode: end.ExitCode, CutOff: cutOff, Cause: cause}
	switch code := end.ExitCode; {
	// On cgroup v1 the reason is also given when the victim was another process.
	case end.Reason == "OOMKilled" && code == exitKilled:
		s.CutOff, s.Cause = contracts.ByOutOfMemory, "OOMKilled: the pod went over its memory limit; raise `memory`"
	case cutOff == contracts.ByEvicted:
	case end.Reason == "StartError" && hasAny(end.Message, initKilled):
		return refused(initKilled, "raise `memory`")
	case code == 0 || code == layout.ExitNoOrder || code == layout.ExitUnfetched:
		// It had ended by itself, whatever has become of the pod since.
		s.CutOff, s.Cause = "", exited(code)
	case end.Reason == "StartError" || end.Reason == "ContainerCannotRun":
		if cutOff == "" {
			return notStarted(end.Message)
		}
	case hasAny(end.Message, "exec format error") || code == contracts.ExitUsage && hasAny(end.Message, `"`+layout.Command+`"`):
		return refused("the image's delegate is too old, or for another processor ("+clause(end.Message)+")", installThere)
	// So pid 1 says that it can take no run. A crash has the same code, and a trace.
	case code == contracts.ExitUsage && end.Message != "" && !hasAny(end.Message, "goroutine ", ".go:"):
		return Standing{Phase: Refused, Cause: strings.TrimPrefix(end.Message, program+": ")}
	case cutOff != "":
	case code == layout.ExitTerminated:
		s.CutOff, s.Cause = contracts.ByPodDeleted, "the pod was told to end"
	case end.Reason == "Unknown" || end.Reason == "ContainerStatusUnknown":
		s.CutOff, s.Cause = contracts.ByEvicted, words("the node lost the container", end.Message)
	default:
		s.Cause = words(exited(code), end.Message)
	}
	return s
}

func exited(code int) string {
	switch code {
	case layout.ExitNoOrder:
		return "the pod ended, since no run was sent to it"
	case layout.ExitUnfetched:
		return "the pod ended before its result was fetched"
	}
	return fmt.Sprint("the pod ended with exit code ", code)
}

func refused(cause, remedy string) Standing {
	return Standing{Phase: Refused, Cause: strings.TrimSuffix(plaintext.OneLine(cause, 500), ".") + "; " + remedy}
}

const installThere = "put this release of delegate on the image's PATH"

// notStarted is a container that the runtime could not start.
func notStarted(said string) Standing {
	if _, rest, ok := strings.Cut(said, `exec: "`+program+`": `); ok {
		return refused("the image has no delegate ("+strings.TrimSuffix(rest, ": unknown")+")", installThere)
	}
	return refused("the container does not start: "+said, "mend the image, or the host's entry")
}

// failedEarly is a pod that failed before our container began.
func failedEarly(pod *resource) Standing {
	for _, c := range pod.Status.InitContainerStatuses {
		if end := c.State.Terminated; end != nil && end.ExitCode != 0 {
			return Standing{Phase: Refused, Cause: words(fmt.Sprintf("the init container %s ended with exit code %d", c.Name, end.ExitCode),
				end.Message)}
		}
	}
	return Standing{Phase: Ended, ExitCode: -1, Cause: words("the pod failed", pod.Status.Message)}
}

// waiting is what a pod that has not begun says for itself. It has no Phase if that is nothing.
func waiting(pod *resource) Standing {
	if c, ok := pod.condition("PodScheduled", "False"); ok {
		// The rest only says what else would not help.
		message, _, _ := strings.Cut(c.Message, " preemption: ")
		message = strings.TrimSuffix(message, " no new claims to deallocate,")
		if hasAny(message, `persistentvolumeclaim "`) && hasAny(message, `" not found`, `" is being deleted`) {
			return refused(words(c.Reason, message), "create the claim, or mend the host's entry")
		}
		return Standing{Phase: Queued, Cause: words(c.Reason, message)}
	}
	for _, statuses := range [][]containerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for _, c := range statuses {
			if w := c.State.Waiting; w != nil && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing" {
				return containerWait(*w)
			}
		}
	}
	return Standing{}
}

func containerWait(w containerState) Standing {
	s := Standing{Phase: Queued, Cause: words(w.Reason, w.Message)}
	switch said := strings.ToLower(w.Message); w.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		return refused(s.Cause, "mend `image`")
	case "ErrImagePull", "ImagePullBackOff":
		// A registry that is down or busy has not said no.
		if hasAny(said, ": not found", "manifest unknown", "name unknown", "access denied", "denied: ", "unauthorized", "403 forbidden",
			"no match for platform", "no matching manifest", "no basic auth credentials") && !hasAny(said, "toomanyrequests", "429 too many") {
			return refused(s.Cause, "mend `image`, or give the template imagePullSecrets")
		}
	case "CreateContainerConfigError":
		if hasAny(said, "runasnonroot", "non-root policy") {
			return refused(s.Cause, "give the template a runAsUser other than 0")
		}
	case "CreateContainerError", "RunContainerError":
		if hasAny(said, "executable file") {
			return notStarted(w.Message)
		}
	}
	return s
}

// jobEnd is what a Job remembers of a pod that has gone.
func jobEnd(job *resource) (Standing, bool) {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != "True":
		case c.Type == "Complete" || c.Type == "SuccessCriteriaMet":
			return containerEnd(containerState{}, "", ""), true
		case c.Type == "Failed" || c.Type == "FailureTarget":
			return jobFailure(c), true
		}
	}
	return Standing{}, false
}

func jobFailure(c condition) Standing {
	s := Standing{Phase: Ended, ExitCode: -1, CutOff: contracts.ByPodDeleted, Cause: podDeleted}
	_, rest, _ := strings.Cut(c.Message, "with exit code ")
	number, _, _ := strings.Cut(rest, " ")
	if code, err := strconv.Atoi(number); err == nil {
		return containerEnd(containerState{ExitCode: code}, s.CutOff, s.Cause)
	} else if hasAny(c.Message, "DisruptionTarget") {
		s.CutOff, s.Cause = contracts.ByEvicted, "the pod was evicted"
	} else if c.Reason == "DeadlineExceeded" {
		s.Cause = clause(words(c.Reason, c.Message))
	}
	return s
}

// notAdmitted is a Job or a pod that the API server would not take.
func notAdmitted(said string) Standing {
	// A pod's name differs at each try, and would make the same cause look new.
	if _, rest, ok := strings.Cut(said, " is forbidden: "); ok {
		said = rest
	}
	switch {
	case aboveQuota(said):
		return refused(said, "the pod asks for more than the whole quota, so lower `cpu` or `memory`")
	case hasAny(said, " usage per ", "limit to request ratio", "must specify "):
		return refused(said, "set `cpu` and `memory` as the namespace demands")
	case hasAny(said, "violates PodSecurity", " is invalid", "denied the request", "denied request", "security context constraint",
		"no PriorityClass", "pod rejected: "):
		return refused(said, "meet that in the host's `template`")
	}
	return Standing{Phase: Queued, Cause: clause(said)}
}

func words(reason, message string) string {
	if message == "" {
		return reason
	}
	return reason + ": " + message
}
