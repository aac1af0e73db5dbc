package pod

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/remote/pod/layout"
	"delegate/supervisor/run"
)

// state is the claim, or the folder that stands in its place.
type state string

// home has all that the runs of one space keep. The kubelet may have made it, as root.
type home string

func (s state) path(elem ...string) string { return filepath.Join(string(s), filepath.Join(elem...)) }

func (s state) home(name string) home { return home(s.path(layout.Homes, name)) }

func (s state) homes() (all []home) {
	for _, name := range visible(s.path(layout.Homes)) {
		all = append(all, s.home(name))
	}
	return all
}

// visible lists the names in a folder that begin with no dot.
func visible(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (h home) path(elem ...string) string { return filepath.Join(string(h), filepath.Join(elem...)) }

// userDir is HOME. It lies one further down so that it is the user's own, as ssh and some CLIs demand.
func (h home) userDir() string { return h.path("home") }

// store is what journal.OpenStore finds after enter.
func (h home) store() journal.Store {
	return journal.Store(filepath.Join(h.userDir(), ".local", "state", "delegate", "runs"))
}

// podsDir has a lock for each run that has had a pod here, which its pid 1 holds.
const podsDir = "pods"

func (h home) podLock(id string) string { return h.path(podsDir, id) }

// attended lists the runs whose pods are alive.
func (h home) attended() (ids []string) {
	for _, id := range visible(h.path(podsDir)) {
		if journal.Held(h.podLock(id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// foreignVars would lead out of the home, or make this pod pass for a part of another run.
var foreignVars = []string{
	"XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME",
	journal.RunsDirVar, proc.RunIDVar, run.FlowIDVar, run.TaskIDVar, run.DepthVar,
}

// homeFormat versions a home's layout, since images of different releases may share a claim.
const homeFormat, formatFile = "delegate-task.pod-home.v1", "format"

// foreign reports whether a home has a layout that we do not know.
func (h home) foreign() bool {
	format := git.ReadSmall(h.path(formatFile))
	return format != "" && format != homeFormat
}

// enter makes the home ours, and that of all that we start, whatever the image has set.
func (h home) enter() error {
	if h.foreign() {
		return contracts.Errorf[contracts.NewerFormat]("%s was written by a newer delegate; upgrade the one in the host's `image`", h)
	}
	for _, name := range foreignVars {
		_ = os.Unsetenv(name) // It fails on no system that has pods.
	}
	err := errors.Join(os.Setenv("HOME", h.userDir()), os.MkdirAll(h.userDir(), journal.DirMode))
	// The uid may have no name, and many programs then go by these.
	for _, name := range []string{"USER", "LOGNAME"} {
		if os.Getenv(name) == "" {
			err = errors.Join(err, os.Setenv(name, "agent"))
		}
	}
	if err == nil && !journal.Exists(h.path(formatFile)) {
		err = journal.WriteDurably(h.path(formatFile), []byte(homeFormat))
	}
	if err == nil {
		err = h.configureGit()
	}
	return unwritable(err)
}

// unwritable adds the remedy to a failure to write on the claim.
func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return contracts.Refusef("the pod cannot keep its state (%v); the claim needs room, and must be writable by uid %d or gid %d",
		err, os.Getuid(), os.Getgid())
}

func (h home) configureGit() error {
	path := filepath.Join(h.userDir(), ".gitconfig")
	if journal.Exists(path) {
		return nil
	}
	// Some volumes give every file one owner, whoever wrote it.
	config := "[safe]\n\tdirectory = *\n"
	// Git guesses no identity in a pod, and so could not commit. One that the image gives it stands.
	if _, err := git.In(h.userDir()).Git(context.Background(), "var", "GIT_COMMITTER_IDENT"); err != nil {
		config += "[user]\n\tname = delegate\n\temail = delegate@localhost\n"
	}
	return journal.WriteDurably(path, []byte(config))
}
