package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"delegate/contracts"
	"delegate/supervisor/proc/launch"
)

// job is a Job Object: a process with all that it starts, none of which can leave. Letting
// nested supervisors break away would also let go of all that Git's sh starts.
type job struct{ handle windows.Handle }

// objectName names a kernel object after a process, for every logon of its user.
func objectName(kind string, p contracts.Process) *uint16 {
	return windows.StringToUTF16Ptr(fmt.Sprintf(`Global\delegate-%s-%d-%s`, kind, p.PID, p.Birth))
}

var (
	openJobObject = windows.NewLazySystemDLL("kernel32.dll").NewProc("OpenJobObjectW")
	resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
)

// startSuspended starts a command, with a hidden console of its own, in a job that ends with its last handle.
func startSuspended(cmd *exec.Cmd) (j job, leader contracts.Process, err error) {
	if err := launch.Resolve(cmd); err != nil {
		return j, leader, err
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	if err := cmd.Start(); err != nil {
		return j, leader, err
	}
	leader = Identify(cmd.Process.Pid)
	if j.handle, err = windows.CreateJobObject(nil, objectName("job", leader)); err == nil {
		err = j.killOnClose(true)
	}
	if err == nil {
		err = withHandle(leader, windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, func(h windows.Handle) error {
			return windows.AssignProcessToJobObject(j.handle, h)
		})
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		j.close()
		return j, leader, fmt.Errorf("putting it in a job object: %w", err)
	}
	return j, leader, nil
}

func resume(p contracts.Process) error {
	return withHandle(p, windows.PROCESS_SUSPEND_RESUME, func(h windows.Handle) error {
		if status, _, _ := resumeProcess.Call(uintptr(h)); status != 0 {
			return windows.NTStatus(status)
		}
		return nil
	})
}

func (j job) killOnClose(on bool) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if on {
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	var pinned runtime.Pinner // The call takes the address as a number.
	pinned.Pin(&limits)
	defer pinned.Unpin()
	_, err := windows.SetInformationJobObject(j.handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

func (j job) close() { _ = windows.CloseHandle(j.handle) }

// lend gives another process a handle of the job. Without one, a lost run's processes are still found by their tag.
func (j job) lend(to contracts.Process) {
	_ = withHandle(to, windows.PROCESS_DUP_HANDLE, func(h windows.Handle) error {
		var theirs windows.Handle
		return windows.DuplicateHandle(windows.CurrentProcess(), j.handle, h, &theirs, jobQuery, false, 0)
	})
}

const jobQuery = 0x4

// members lists the job's live processes.
func (j job) members() (live []Info) {
	// Two 32-bit counts come first, and fill one element.
	for size := 256; ; size *= 8 {
		list := make([]uintptr, size)
		err := windows.QueryInformationJobObject(j.handle, windows.JobObjectBasicProcessIdList,
			uintptr(unsafe.Pointer(&list[0])), uint32(size*8), nil)
		if errors.Is(err, windows.ERROR_MORE_DATA) {
			continue
		}
		for _, pid := range list[1 : 1+list[0]>>32] {
			if info, ok := inspect(int(pid)); ok && !info.Dead {
				live = append(live, info)
			}
		}
		return live
	}
}

// jobs has those of the commands that this process has launched, by their leaders.
var jobs sync.Map

// held lists the processes in the tree's jobs: for its supervisor all that it made, and else the leader's.
func (t Tree) held() (members []Info) {
	if _, known := jobs.Load(t.Leader); !known && t.Leader.Birth != "" {
		if h, _, _ := openJobObject.Call(jobQuery, 0, uintptr(unsafe.Pointer(objectName("job", t.Leader)))); h != 0 {
			jobs.Store(t.Leader, job{windows.Handle(h)})
		}
	}
	for leader, j := range jobs.Range {
		if t.Supervised || leader == t.Leader {
			for _, p := range j.(job).members() {
				// A job is the session of all in it but a nested supervisor, so sparing a server spares what it starts later.
				if p.Name != selfName {
					p.Session = leader.(contracts.Process).PID
				}
				members = append(members, p)
			}
		}
	}
	return members
}

// adopt succeeds, for a job holds orphans too.
func adopt() bool { return true }

// scanBelow is Scan for the supervisor, whose jobs have every process of the run.
func (t Tree) scanBelow() ([]Info, []Tag) {
	all := t.held()
	children := map[int][]Info{}
	for _, p := range all {
		children[p.Parent] = append(children[p.Parent], p)
	}
	return t.walk(eldest(all), func(pid int) []Info { return children[pid] })
}

// group is a command with all that it starts.
type group struct{ job }

// startGroup starts a command in a group of its own, which ends if we die. It never has our console.
func startGroup(cmd *exec.Cmd, _ bool) (group, error) {
	j, leader, err := startSuspended(cmd)
	if err != nil {
		return group{}, err
	}
	if err := resume(leader); err != nil {
		j.close()
		_ = cmd.Wait()
		return group{}, err
	}
	return group{j}, nil
}

func (g group) kill() { _ = windows.TerminateJobObject(g.handle, killedCode) }

// release lets what is left of it go on.
func (g group) release() {
	_ = g.killOnClose(false)
	g.close()
}

// tie has nothing to add to startGroup.
func tie(*exec.Cmd) (untie func(), _ error) { return func() {}, nil }
