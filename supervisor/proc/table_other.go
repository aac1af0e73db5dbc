//go:build !darwin

package proc

import "github.com/shirou/gopsutil/v3/process"

func everyProcess() (all []Info) {
	pids, _ := process.Pids()
	for _, pid := range pids {
		if info, ok := inspect(int(pid)); ok {
			all = append(all, info)
		}
	}
	return all
}
