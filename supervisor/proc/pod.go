package proc

// PodCommand is the hidden command of a pod's pid 1, and PodRunRole its first argument in the pod of a run.
const PodCommand, PodRunRole = "__pod", "run"
