package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// BecomeInit reaps every orphan if this is pid 1, and returns the signals that ask it to stop.
func BecomeInit() <-chan os.Signal {
	if os.Getpid() != 1 {
		return BecomeSupervisor()
	}
	// The reaper knows our own helpers by their session. Most runtimes have made it ours already.
	_, _ = syscall.Setsid()
	AdoptOrphans()
	return BecomeSupervisor()
}

// podRole is the role of our pid 1 if that is delegate in a pod, and else empty.
var podRole = sync.OnceValue(func() string {
	command, _ := os.ReadFile(procPath(1, "cmdline"))
	_, rest, _ := bytes.Cut(command, []byte("\x00"+PodCommand+"\x00"))
	role, _, _ := bytes.Cut(rest, []byte{0})
	return string(role)
})

// podID tells the pods of one node apart, which share a boot and a clock but not their pids.
func podID() string {
	if podRole() == "" {
		return ""
	}
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return "/" + namespace
}

// OOMKills counts the processes of a run's pod that the kernel has killed for want of memory.
// Anywhere else it is zero, since the cgroup there may hold much more than the run.
func OOMKills() int {
	if podRole() != PodRunRole {
		return 0
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return oomKills("/sys/fs/cgroup", string(groups))
}

// oomKills reads cgroup v2's count, or else v1's. A container mostly has its own cgroup at the
// root of the mount, and a privileged one at the path that groups gives.
func oomKills(mount, groups string) int {
	var files []string
	for line := range strings.Lines(groups) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && fields[1] == "" {
			files = append(files, fields[2]+"/memory.events")
		} else if len(fields) == 3 && fields[1] == "memory" {
			files = append(files, "/memory"+fields[2]+"/memory.oom_control")
		}
	}
	for _, name := range append(files, "/memory.events", "/memory/memory.oom_control") {
		text, _ := os.ReadFile(mount + name)
		for line := range strings.Lines(string(text)) {
			if count, found := strings.CutPrefix(strings.TrimSpace(line), "oom_kill "); found {
				n, _ := strconv.Atoi(count)
				return n
			}
		}
	}
	return 0
}
