//go:build unix

package kube

// What a namespace has, or is given.
const (
	claimName  = "state"
	secretName = "agent-keys"
	quotaName  = "pod-limit"
)

// homeState says whether something at home follows a run.
type homeState bool

const awake, asleep homeState = true, false

// namespace is a test's own, as its administrator sees it. It begins with an empty claim, no Secret and no quota, and
// it goes with the test. Each side has a `func newNamespace(home *rig.Rig) namespace`, which also gives home a kubectl
// on PATH whose current context is this namespace, and a `const realCluster`.
//
// A run's id is its Job's name. A method that fails ends the test.
type namespace interface {
	// image has delegate, git, sh, and the fake CLI as Claude Code and Codex. The node has no other.
	image() string
	// scratch is a folder in which the pods may write, as they name it. Pods need not share it.
	scratch() string
	// touch makes a file in the scratch folder of a run's pod.
	touch(run, name string)

	// limitPods sets the quota on pods, and returns once it holds.
	limitPods(count int)
	putSecret(key, value string)
	// deny takes a right from home, such as "create" on "jobs" or on "pods/exec".
	deny(verb, resource string)
	// addStrangersJob makes a suspended Job that has none of our labels.
	addStrangersJob(name string)

	// deletePod and evictPod send SIGTERM, and return once the pod has gone. Home is asleep during an eviction.
	deletePod(run string, home homeState)
	evictPod(run string)
	// exhaustMemory has a process of the run die for lack of memory. The host's entry has a limit of 256Mi.
	exhaustMemory(run string)

	// jobs and pods list names, sorted.
	jobs() []string
	pods() []string
	// objects is the JSON of every Job, pod and event.
	objects() string
	// claimFolder is where the claim's files are on this machine.
	claimFolder() string
}
