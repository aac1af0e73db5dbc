package prepare

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"delegate/adapters"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local/facts"
	"delegate/supervisor/local/output"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
	"delegate/supervisor/run/steer"
	"delegate/supervisor/space"
)

// resume makes m the continuation of the run that req resumes, and returns that run.
func resume(ctx context.Context, store journal.Store, req *contracts.Request, m *contracts.Meta, a run.Assignment,
) (*contracts.Meta, error) {
	folder, err := store.Find(req.Resume)
	if err != nil {
		return nil, err
	}
	refuse := func(format string, args ...any) (*contracts.Meta, error) {
		return nil, contracts.Refusef("cannot resume %s: "+format, append([]any{req.Resume}, args...)...)
	}
	if contracts.Value(req.Raw) {
		return refuse("a resume restates the rules, which --raw would leave out; drop --raw")
	}
	if !run.Finished(folder) {
		return refuse("it has not finished; `delegate wait %s` waits for it", req.Resume)
	}
	parent, err := facts.Open(folder)
	if err != nil {
		return nil, err
	}
	if contracts.IsRemote(parent.Meta.Format) {
		return refuse("it ran on another host, where its session is")
	}
	result, err := run.ReadResult(parent.Folder)
	if err != nil {
		return refuse("%v", err)
	}
	if given, ok := adapters.Lookup(req.Harness); req.Harness != "" && (!ok || given.Name != result.Harness) {
		return refuse("it ran on the harness %s, not %q; drop --harness, or start a new run", result.Harness, req.Harness)
	}
	session := contracts.Value(result.SessionID)
	repeats := (a.Steered || a.FlowID != "") && unheard(parent)
	if repeats {
		session = contracts.Value(parent.Meta.ResumeSession)
		req.Task = new(parent.Meta.Task + steer.Early(folder) + "\n\n" + contracts.Value(req.Task))
	}
	if session == "" && !repeats || strings.HasPrefix(session, "-") {
		return refuse("it has no session id; start a new run")
	}
	if parent.Meta.Permission == "" {
		return refuse("its meta.json, which holds the options to inherit, cannot be read; start a new run")
	}
	if a.Remake {
		m.Cwd, err = remakeFrom(req.Cwd, parent.Meta)
	} else {
		m.Cwd, err = stayIn(req.Cwd, parent.Meta, status.Launched(&result.Result))
	}
	if err != nil {
		return refuse("%v", err)
	}
	identified := !result.Legacy && status.Launched(&result.Result)
	if identified && !git.SameRepository(contracts.Value(result.RepoID), git.Identity(ctx, m.Cwd)) {
		return refuse("%s is no longer the same repository; start a new run", m.Cwd)
	}
	m.Harness = result.Harness
	m.Checkout, m.CheckoutBranch, m.Space = parent.Meta.Checkout, parent.Meta.CheckoutBranch, parent.Meta.Space
	m.ParentRunID, m.ResumeSession = &parent.Meta.RunID, contracts.OrNull(session)
	return parent.Meta, nil
}

// unheard reports whether an agent's run ended before its prompt was sure to be in its session.
// The next run must then begin where that one did, and say it all again.
func unheard(parent *facts.Journal) bool {
	f, err := parent.Replay()
	return err == nil && parent.Detailed() && adapters.Named(parent.Meta.Harness).HasEvents && !f.Heard()
}

// stayIn returns the parent's directory, if it is still the one that the parent worked in.
func stayIn(given string, parent *contracts.Meta, launched bool) (string, error) {
	dir, err := options.RealDir("its directory", parent.Cwd)
	if err != nil {
		return "", contracts.Refusef("its directory %q is gone or cannot be reached; start a new run", parent.Cwd)
	}
	if err := sameDirectory(given, dir, parent); err != nil {
		return "", err
	}
	if s := parent.Space; s != nil && launched {
		if record, err := space.Open(s.Path); err == nil && !record.HasRun(parent.RunID) {
			return "", contracts.Refusef("its space %q was released, and another has taken the name; start a new run", s.Name)
		}
	}
	return dir, nil
}

// remakeFrom returns the folder of the checkout from which the parent's space is made anew.
func remakeFrom(given string, parent *contracts.Meta) (string, error) {
	if parent.Space == nil {
		return "", contracts.Refusef("it had no space to make anew; start a new run")
	}
	if _, err := space.Open(parent.Space.Path); !errors.Is(err, space.ErrNoSpace) {
		return "", contracts.Refusef("its space cannot be made anew while %s is there; see `delegate space release %s`",
			parent.Space.Path, parent.Space.Name)
	}
	return options.RealDir("its checkout", cmp.Or(given, parent.Checkout))
}

// sameDirectory checks a --cwd given with a resume.
func sameDirectory(given, parentDir string, parent *contracts.Meta) error {
	if given == "" {
		return nil
	}
	dir, err := options.RealDir("--cwd", given)
	if err != nil {
		return err
	}
	// A run in a space was started from the matching folder of the user's checkout.
	if dir != parentDir && (parent.Space == nil || dir != parent.Checkout+strings.TrimPrefix(parent.Cwd, parent.Space.Path)) {
		return contracts.Refusef("it ran in the directory %s, not %s; drop --cwd, or start a new run", parentDir, dir)
	}
	return nil
}

// JoinSession makes this run the latest of its session, and returns the
// session's running total before it: nil when that cannot be known. The parent
// need not be the latest, for it may have been resumed before.
func JoinSession(r *facts.Journal) *contracts.Usage {
	if r.Meta.ResumeSession == nil {
		return nil
	}
	var prior *contracts.Usage
	seen := map[string]bool{}
	for id := contracts.Value(r.Meta.ParentRunID); id != "" && !seen[id]; {
		seen[id] = true
		folder, err := r.Store().Find(id)
		if err != nil {
			return nil
		}
		if usage, launched := sessionUsage(folder); launched {
			prior = usage
		}
		if id = claimNext(folder, r.ID()); id == r.ID() {
			return prior
		}
	}
	return nil
}

// claim is a line of a run's ResumedFile. The first one holds.
type claim struct {
	RunID string `json:"run_id"`
}

// claimNext offers id as the run that follows the one in folder, and returns the one that does, or "" if that cannot be known.
func claimNext(folder journal.Folder, id string) string {
	path := folder.Path(journal.ResumedFile)
	// Earlier releases made a symbolic link.
	if next, err := os.Readlink(path); err == nil {
		return next
	}
	if journal.Append(path, claim{id}) != nil {
		return ""
	}
	claims, _ := journal.Replay[claim](path)
	if len(claims) == 0 {
		return ""
	}
	return claims[0].RunID
}

func sessionUsage(folder journal.Folder) (usage *contracts.Usage, launched bool) {
	r, err := facts.Open(folder)
	if err != nil || !run.Finished(r.Folder) {
		return nil, true
	}
	if !r.Detailed() {
		parser, err := output.ParseLog(r)
		if err != nil {
			return nil, true
		}
		return parser.Finish(stream.End{}).SessionUsage, true
	}
	f, err := r.Replay()
	if err != nil {
		return nil, true
	}
	return contracts.Value(f.Output).Telemetry.SessionUsage, f.Launched()
}
