package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
)

// confine works out where the CLI and the checks may write.
func (p *prepared) confine(h *adapters.Harness) {
	m, folder := p.meta, p.order.Folder
	shared := append([]string{folder.Path(journal.TempDir)}, m.AllowWrite...)
	if m.FlowID != nil {
		shared = append(shared, folder.Path(journal.OutboxDir))
	}
	if m.Space != nil && m.Permission != contracts.Sandbox {
		shared = append(shared, m.Space.Path)
	}
	p.order.Shell.Confine, p.order.Shell.Writable = true, shared

	kernel, _ := proc.Confinement() // The options were refused if it fails.
	if p.launch.OwnSandbox {
		p.order.Containment = fmt.Sprintf("relied on %s's own read-only sandbox, which cannot start inside Landlock; %s confined only the checks", h.Label, kernel)
		return
	}
	var state []string
	if h.StateDirs != nil {
		state = h.StateDirs(p.order.Command.Env)
	}
	p.order.Command.Confine = true
	// A script that writes to /dev/stderr opens the spool by its name.
	p.order.Command.Writable = slices.Concat(shared, state,
		[]string{folder.Path(journal.ScratchDir), folder.Path(journal.StdoutSpool), folder.Path(journal.StderrSpool)})
	p.order.Containment = fmt.Sprintf("%s refused writes outside %s, /dev/null and terminals", kernel, strings.Join(slices.Concat(shared, state), ", "))
}

// makeWritable creates the folders that a confined command may write to, since
// the kernel's rules can name only what exists.
func makeWritable(c proc.Command) {
	for _, path := range c.Writable {
		if !journal.Exists(path) && filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) != ".json" {
			_ = os.MkdirAll(path, journal.DirMode) // The CLI says so if it misses one.
		}
	}
}

func checkConfinement(o *contracts.Options, req *contracts.Request) (err error) {
	if !o.Confine {
		if len(req.AllowWrite) > 0 {
			return contracts.Refusef("--allow-write widens --confine, which is not given; add --confine")
		}
		return nil
	}
	if o.AllowCommit {
		return contracts.Refusef("--allow-commit cannot be used with --confine, under which git is read-only; drop one of them")
	}
	if _, err := proc.Confinement(); err != nil {
		return contracts.Refusef("--confine is not possible here: %v", err)
	}
	for i, dir := range o.AllowWrite {
		if o.AllowWrite[i], err = RealDir("--allow-write", dir); err != nil {
			return err
		}
	}
	return nil
}
