package adapters

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"delegate/adapters/acp"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/environ"
)

// ACP names the harness for an agent whose command the option `acp` gives.
const ACP = "acp"

// The tiers of a preset.
const (
	Tried   = "tried"
	Untried = "untried"
)

const (
	acpBypass   = "every request for permission is granted"
	acpReadOnly = "requests for permission are refused, except to read, search and think; an agent need not ask"
)

// Bridged returns the harnesses that speak the Agent Client Protocol: ACP, then the presets.
var Bridged = sync.OnceValue(func() []*Harness {
	all := []*Harness{bridged(acp.Preset{Name: ACP, Label: "ACP agent"})}
	for _, preset := range acp.Presets() {
		all = append(all, bridged(preset))
	}
	return all
})

func bridged(preset acp.Preset) *Harness {
	h := &Harness{
		Name: preset.Name, Label: preset.Label, Tested: preset.Tested, Tier: "generic",
		Capabilities: Capabilities{HasEvents: true, HasModel: true, HasBridge: true},
		ReadOnly:     acpReadOnly, LoginHint: "start the agent by hand, and sign in there", SessionCapture: Streaming,
		DirFlag:    preset.DirFlag,
		Transcribe: stream.Transcriber(acp.Events), Pieces: stream.Pieces(acp.Piece),
	}
	h.NewParser = func() Parser { return &acp.Parser{State: stream.State{Transcribe: h.Transcribe}} }
	h.StateDirs = func(env []string) (dirs []string) {
		for dir := range strings.FieldsSeq(preset.State) {
			dirs = append(dirs, filepath.Join(environ.Home(env), dir))
		}
		return absolute(dirs...)
	}
	program, args, _ := strings.Cut(preset.Command, " ")
	if program != "" {
		h.Binary, h.Tier = program, Untried
	}
	if preset.Tested != "" {
		h.Tier = Tried
	}
	h.Launch = func(r Request) (Launch, error) { return launchBridged(h, strings.Fields(args), r) }
	return h
}

func launchBridged(h *Harness, args []string, r Request) (Launch, error) {
	switch {
	case r.Effort != "":
		return Launch{}, contracts.Refusef("%s has no way to pass --effort; give the agent's own flag with --harness-arg", h.Name)
	case r.Raw:
		return Launch{}, contracts.Refusef("%s cannot take --raw, since over ACP only the result block tells success from failure; drop it",
			h.Name)
	}
	if err := (limits{name: h.Name, letters: "y"}).check(r); err != nil {
		return Launch{}, err
	}
	l := Launch{Args: slices.Concat(args, r.Extra), Prompt: asText(r.Prompt, "Task: "), Permission: h.Name + ": " + acpBypass}
	l.Bridge = slices.Concat(option("--model", r.Model), option("--resume", r.Resume))
	for _, dir := range r.Dirs {
		l.Bridge = append(l.Bridge, "--dir", dir)
	}
	if r.Sandbox {
		l.Bridge, l.Permission = append(l.Bridge, "--read-only"), h.Name+": "+acpReadOnly
	}
	return l, nil
}

// OfProgram finds the harness whose executable has this name.
func OfProgram(program string) (*Harness, bool) {
	for _, h := range slices.Concat(Agents(), Bridged()) {
		if h.Binary == environ.ProgramName(program) {
			return h, true
		}
	}
	return nil, false
}
