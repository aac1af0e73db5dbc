package prepare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/proc"
)

// confine works out where the CLI and the checks may write, and says so.
func (p *Prepared) confine(h *adapters.Harness) error {
	m, folder, o := p.Meta, p.Order.Folder, &p.Order
	kernel, lacking := proc.Confinement()
	switch {
	case m.Permission != contracts.Sandbox && !m.Confine:
		return nil
	case lacking == nil:
	// With --confine the options have been refused already.
	case h.HasBridge:
		o.Containment = fmt.Sprintf("nothing stopped the agent from writing without asking (no kernel confinement: %v)", lacking)
		return nil
	case !h.HasReadOnlyMode:
		o.Containment = fmt.Sprintf("nothing stopped the command from writing (no kernel confinement: %v)", lacking)
		return nil
	default:
		o.Containment = fmt.Sprintf("only %s's own read-only mode held (no kernel confinement: %v)", h.Label, lacking)
		return nil
	}
	own := []string{folder.Path(journal.TempDir)}
	if m.FlowID != nil {
		own = append(own, folder.Path(journal.OutboxDir))
	}
	shared := slices.Concat(own, m.AllowWrite, []string{"/dev/shm"})
	var readOnly []string
	if m.Permission == contracts.Sandbox {
		readOnly = repositoryOf(m)
	} else if m.Space != nil {
		shared = append(shared, m.Space.Path)
	}
	if i := slices.IndexFunc(m.AllowWrite, func(dir string) bool { return slices.Contains(readOnly, dir) }); i >= 0 {
		return contracts.Refusef("--allow-write %q would undo --sandbox; name a folder inside it, or drop --sandbox", m.AllowWrite[i])
	}
	allow := func(c *proc.Command, paths, folders, env []string) {
		c.Confine, c.Folders, c.Env = true, slices.Concat(own, folders), WithEnv(c.Env, env...)
		for _, path := range paths {
			c.Writable = append(c.Writable, around(path, readOnly)...)
		}
		c.Writable = append(c.Writable, folder.Path(journal.TraceFile))
	}
	s := p.scratch(readOnly)
	allow(&o.Shell, slices.Concat(shared, s.writable), s.folders, s.env)
	if p.launch.OwnSandbox {
		o.Containment = fmt.Sprintf("relied on %s's own read-only sandbox, which cannot start inside Landlock; %s confined only the checks",
			h.Label, kernel)
		return nil
	}
	if !h.TakesCommand {
		// An agent has no use for the caches, and a project's hook could poison them.
		state := p.stateDirs(h, o.Command.Env)
		s = scratch{writable: state, folders: state, env: privateTemp(folder)}
	}
	shared = append(shared, s.writable...)
	allow(&o.Command, shared, s.folders, s.env)
	// A script that writes to /dev/stderr opens the spool by its name.
	o.Command.Writable = append(o.Command.Writable, folder.Path(journal.ScratchDir),
		folder.Path(journal.StdoutSpool), folder.Path(journal.StderrSpool))
	m.Launched.Env = envNames(slices.Concat(m.Launched.Env, s.env))
	o.Containment = fmt.Sprintf("%s refused writes outside %s, /dev/null and terminals", kernel, strings.Join(shared, ", "))
	return nil
}

// repositoryOf lists what a read-only run must not write to, whatever lies above it.
func repositoryOf(m *contracts.Meta) []string {
	paths := []string{m.Cwd}
	if checkout, ok := git.Locate(m.Checkout); ok && m.Checkout != "" {
		paths = []string{checkout.Root, checkout.CommonDir}
	}
	if m.Space != nil {
		paths = append(paths, m.Space.Path)
	}
	return paths
}

// holds reports whether dir is one of the paths, or lies above one.
func holds(dir string, paths []string) bool {
	dir = disk.RealPath(dir)
	return slices.ContainsFunc(paths, func(path string) bool {
		rel, err := filepath.Rel(dir, disk.RealPath(path))
		return err == nil && filepath.IsLocal(rel)
	})
}

// around returns dir, less the read-only paths in it. The kernel's rules can only
// allow, so a folder above one of those gives way to what else is in it now.
func around(dir string, readOnly []string) (paths []string) {
	if !holds(dir, readOnly) {
		return []string{dir}
	}
	dir = disk.RealPath(dir)
	if slices.Contains(readOnly, dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// A rule on a link would apply to its target.
		if entry.IsDir() || entry.Type().IsRegular() {
			paths = append(paths, around(filepath.Join(dir, entry.Name()), readOnly)...)
		}
	}
	return paths
}

// MakeWritable creates the folders that a confined command needs, since the
// kernel's rules can name only what exists.
func MakeWritable(c proc.Command) {
	for _, path := range c.Folders {
		_ = os.MkdirAll(path, journal.DirMode) // The command says so if it misses one.
	}
}

func checkConfinement(o *contracts.Settings, req *contracts.Request) (err error) {
	if !o.Confine && o.Permission != contracts.Sandbox {
		if len(req.AllowWrite) > 0 {
			return contracts.Refusef("--allow-write widens --confine or --sandbox, and neither is given; add one of them")
		}
		return nil
	}
	if o.Confine && o.AllowCommit {
		return contracts.Refusef("--allow-commit cannot be used with --confine, under which git is read-only; drop one of them")
	}
	if err := proc.FullConfinement(); o.Confine && err != nil {
		return contracts.Refusef("--confine is not possible here: %v", err)
	}
	for i, dir := range o.AllowWrite {
		if o.AllowWrite[i], err = options.RealDir("--allow-write", dir); err != nil {
			return err
		}
	}
	return nil
}
