package prepare

import (
	"slices"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/environ"
	"delegate/journal/plaintext"
	"delegate/supervisor/local/bridge"
	"delegate/supervisor/proc"
)

// checkACP refuses the option `acp` on any harness but the one that needs it.
func checkACP(m *contracts.Meta, h *adapters.Harness) error {
	switch {
	case h.Name == adapters.ACP && (len(m.ACP) == 0 || m.ACP[0] == ""):
		return contracts.Refusef("acp has no command; give it word by word, as in `--acp=qwen --acp=--acp`, " +
			"or name an agent that has `acp:`")
	case h.Name != adapters.ACP && len(m.ACP) > 0:
		return contracts.Refusef("--acp gives the command of the harness acp, and %s has its own; drop one of them", h.Name)
	}
	return nil
}

// label tells apart the agents that share the harness acp.
func label(m *contracts.Meta, h *adapters.Harness) string {
	if len(m.ACP) == 0 {
		return h.Label
	}
	return plaintext.OneLine(environ.ProgramName(m.ACP[0]), 40) + " over ACP"
}

// useACPCommand starts the agent that the option `acp` names.
func (p *Prepared) useACPCommand(command *proc.Command) error {
	m := p.Meta
	path, err := p.findProgram(m.ACP[0])
	if err != nil {
		return contracts.Refusef("the ACP agent %q was not found, or is not executable; "+
			"install it, and give each argument as a word of its own", m.ACP[0])
	}
	command.Path, command.Argv = path, slices.Concat([]string{path}, m.ACP[1:], command.Argv)
	return nil
}

// throughBridge puts the bridge between the supervisor and a command.
func (p *Prepared) throughBridge(command *proc.Command) (err error) {
	command.Argv = slices.Concat([]string{"delegate", bridge.Command}, p.launch.Bridge, []string{"--"}, command.Argv)
	command.Path, err = proc.SelfPath()
	return err
}

// program returns the harness that knows the agent's folders and flags. Of one that the option
// `acp` names, those are known only if its program is.
func (p *Prepared) program(h *adapters.Harness) *adapters.Harness {
	if len(p.Meta.ACP) > 0 {
		if known, ok := adapters.OfProgram(p.Meta.ACP[0]); ok {
			h = known
		}
	}
	return h
}
