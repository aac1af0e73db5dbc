//go:build live

package live

import (
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/test/mock"
)

func TestSteer(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) { r.steerAtEachMoment("-H", cli) })
}

func TestACPSteer(t *testing.T) {
	eachACPAgent(t, func(r *rig, cli string) { r.steerAtEachMoment("-a", cli) })
}

func (r *rig) exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

// steerAtEachMoment steers one piece of work before its CLI is up, while the model is silent,
// in a tool call, and twice more when a resumed session has yet to answer. The model must hear it all.
func (r *rig) steerAtEachMoment(agent ...string) {
	script := func(steps ...mock.Step) *mock.Script {
		defer r.expectTitle()
		return r.model.Script(steps...)
	}
	said := []string{"Paint the lamp.", "Use a brush.", "Take the ladder.", "Make it amber.", "Mind the gulls.", "Then come down."}
	// A request that holds the newest message comes from the run that the steer has started.
	awaitCall := func(s *mock.Script, n int) { r.waitFor("a call with "+said[n], func() bool { return s.Saw(said[n]) }) }
	next := func(n int, steps ...mock.Step) *mock.Script {
		defer r.expectTitle()
		return r.model.ScriptFor(said[n], steps...)
	}
	silent := script(mock.Hang())
	id := r.start(append(agent, "-t", said[0], "--verify", "test -f primed -a -f painted")...)
	r.delegate("steer", id, said[1])
	awaitCall(silent, 1)

	next(2, mock.Shell("touch primed; sleep 600").Saying("Priming it."))
	r.delegate("steer", id, said[2])
	r.waitFor("the tool call", r.exists(r.path("primed")))
	r.waitFor("its event", func() bool {
		latest := gjson.Get(r.delegate("list", "--json"), "@reverse.0.run_id").Str
		return gjson.Get(r.delegate("status", latest), "execution.last_activity").Str != ""
	})

	silent = next(3, mock.Hang())
	session := gjson.Get(r.delegate("steer", id, said[3]), "resumed_session").Str
	awaitCall(silent, 3)
	last := next(5, mock.Shell("touch painted"), mock.Report("successful", "Painted it.", "painted"))
	r.delegate("steer", id, said[4])
	r.delegate("steer", id, said[5])

	result := r.collect(id)
	r.wantStatus(result, contracts.Successful)
	if session == "" || deref(result.SessionID) != session {
		r.Errorf("it ended in the session %q, and not in %q", deref(result.SessionID), session)
	}
	for _, text := range said {
		if !last.Saw(text) {
			r.Errorf("the model never heard %q", text)
		}
	}
	var paths []string
	for _, path := range gjson.Get(r.delegate("diff", id, "--json"), "paths").Array() {
		paths = append(paths, path.Str)
	}
	if !slices.Equal(paths, []string{"painted", "primed"}) {
		r.Errorf("the work has %q", paths)
	}
}
