package prepare

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/environ"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/proc"
	"delegate/supervisor/space"
)

// confine works out where the CLI and the checks may write, and says so.
func (p *Prepared) confine(h *adapters.Harness) error {
	m, folder, o := p.Meta, p.Order.Folder, &p.Order
	kernel, lacking := proc.Confinement()
	switch {
	case m.Permission != contracts.Sandbox && !m.Confine:
		p.guardReadOnly(h)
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
	readOnly, by := placesOf(m, m.ReadOnlyRepos()), ":ro"
	if m.Permission == contracts.Sandbox {
		readOnly, by = placesOf(m, m.Repos()), "--sandbox"
	} else if m.Space != nil {
		shared = append(shared, writableIn(m, m.Space.Path)...)
	}
	if i := slices.IndexFunc(m.AllowWrite, func(dir string) bool { return slices.Contains(readOnly, dir) }); i >= 0 {
		return contracts.Refusef("--allow-write %q would undo %s; name a folder inside it, or drop %[2]s", m.AllowWrite[i], by)
	}
	allow := func(c *proc.Command, paths, folders, env []string) {
		c.Confine, c.Folders, c.Env = true, slices.Concat(own, folders), environ.With(c.Env, env...)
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
		state := p.program(h).StateDirs(o.Command.Env)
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

// guardReadOnly keeps a CLI that is not confined out of the :ro repositories. Its checks may build there.
func (p *Prepared) guardReadOnly(h *adapters.Harness) {
	m, o := p.Meta, &p.Order
	readOnly := placesOf(m, m.ReadOnlyRepos())
	if len(readOnly) == 0 {
		return
	}
	kernel, lacking := proc.Confinement()
	if lacking != nil {
		o.Containment = fmt.Sprintf("nothing stopped it from writing to a :ro repository (no kernel confinement: %v)", lacking)
		return
	}
	c := &o.Command
	// The runs folder may lie in one of them.
	c.Confine, c.Except, c.Writable = true, readOnly, []string{string(o.Folder)}
	// Nothing new can be made in a folder above those, and the home folder is usually one.
	home := environ.Get(c.Env, "HOME")
	c.Folders = []string{o.Folder.Path(journal.TempDir)}
	if !h.TakesCommand {
		c.Folders = append(c.Folders, p.program(h).StateDirs(c.Env)...)
	}
	var env []string
	if holds(cmp.Or(environ.Get(c.Env, "TMPDIR"), "/tmp"), readOnly) {
		env = privateTemp(o.Folder)
	}
	for _, cache := range caches {
		usual := filepath.Join(home, cache.underHome)
		if cache.underHome != "" && environ.Get(c.Env, cache.variable) == "" && holds(home, readOnly) && !journal.Exists(usual) {
			env = append(env, cache.variable+"="+filepath.Join(o.Folder.Path(journal.TempDir), strings.ToLower(cache.variable)))
		}
	}
	c.Env, m.Launched.Env = environ.With(c.Env, env...), envNames(slices.Concat(m.Launched.Env, env))
	o.Containment = fmt.Sprintf("%s refused writes to %s", kernel, strings.Join(readOnly, ", "))
}

// placesOf lists where the repositories are, in the space and at the user's.
func placesOf(m *contracts.Meta, repos []contracts.Repo) (paths []string) {
	for _, repo := range repos {
		if checkout, ok := git.Locate(repo.From(m.Checkout)); ok && m.Checkout != "" {
			paths = append(paths, checkout.Root, checkout.CommonDir)
		} else if repo.Prefix == "" {
			paths = append(paths, m.Cwd)
		}
		if m.Space != nil {
			paths = append(paths, repo.From(m.Space.Path))
		}
	}
	return paths
}

// writableIn lists what a confined run may write in a space of its repositories, the first of which is at first.
func writableIn(m *contracts.Meta, first string) []string {
	// A workspace's tools write above the repositories, but a rule on that folder would hold for a :ro one too.
	if len(m.ReadOnlyRepos()) == 0 {
		return []string{space.FolderAbove(first, m.Checkout, m.Repos()[1:])}
	}
	return rootsOf(first, slices.DeleteFunc(m.Repos(), func(repo contracts.Repo) bool { return repo.ReadOnly }))
}

// rootsOf lists the repositories' roots, given the first one's.
func rootsOf(first string, repos []contracts.Repo) (paths []string) {
	for _, repo := range repos {
		paths = append(paths, repo.From(first))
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
// kernel's rules can name only what exists. For that reason too it is here that Except is spelt out.
func MakeWritable(c proc.Command) proc.Command {
	for _, path := range c.Folders {
		_ = disk.MakePrivate(path) // The command says so if it misses one.
	}
	if len(c.Except) > 0 {
		c.Writable = slices.Concat(c.Writable, around("/", c.Except))
	}
	return c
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
