package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/usage"
	"delegate/supervisor"
)

// CompleteCommand is what the scripts call at each Tab, with the words up to the
// cursor. It prints a "word<TAB>description" a line, or only wantFiles or wantDirs.
const (
	CompleteCommand     = "__complete"
	wantFiles, wantDirs = ":files", ":dirs"
	// mostIDs bounds an offer of ids, to the newest.
	mostIDs = 50
)

type offer struct{ word, description string }

func plain(words ...string) (offers []offer) {
	for _, word := range words {
		offers = append(offers, offer{word: word})
	}
	return offers
}

// Complete answers CompleteCommand.
func (t Table) Complete(words []string) string {
	if len(words) == 0 {
		words = []string{""}
	}
	// Bash makes three words of --flag=value.
	before := slices.DeleteFunc(slices.Clone(words[:len(words)-1]), func(word string) bool { return word == "=" })
	word, lead := words[len(words)-1], ""
	if flag, value, joined := strings.Cut(word, "="); joined && strings.HasPrefix(word, "--") {
		before, word, lead = append(before, flag), value, flag+"="
	}
	var page strings.Builder
	for _, o := range t.offers(before, word) {
		switch {
		case o.word == wantFiles || o.word == wantDirs:
			page.WriteString(o.word + "\n")
		case strings.HasPrefix(o.word, word) && plaintext.OneLine(o.word, 200) == o.word:
			page.WriteString(lead + o.word + "\t" + plaintext.OneLine(o.description, 80) + "\n")
		}
	}
	return page.String()
}

// offers lists what may stand after some words. It may leave out what does not begin with word.
func (t Table) offers(before []string, word string) (all []offer) {
	if len(before) > 0 && before[0] == "--json" {
		before = before[1:]
	}
	if len(before) == 0 {
		return t.commandOffers(nil)
	}
	cmd, rest, err := t.Find(before)
	if err != nil {
		return t.commandOffers(before)
	}
	flags, _ := cmd.Bind()
	var args []string
	for i := 0; i < len(rest); i++ {
		switch flag := FlagNamed(flags, rest[i]); {
		case rest[i] == "--":
			return plain(wantFiles)
		case flag != nil && flag.NoOptDefVal == "" && i == len(rest)-1:
			return valueOffers(cmd, flag, word)
		case flag != nil && flag.NoOptDefVal == "":
			i++
		case !strings.HasPrefix(rest[i], "-"):
			args = append(args, rest[i])
		}
	}
	if name := cmd.argName(len(args)); !strings.HasPrefix(word, "-") && name != "" && name != "--" {
		return t.argOffers(cmd, args, word)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		_, meaning := pflag.UnquoteUsage(flag)
		all = append(all, offer{"--" + flag.Name, meaning})
	})
	return all
}

// commandOffers lists the next words of the commands that begin with group.
func (t Table) commandOffers(group []string) (all []offer) {
	for _, cmd := range t {
		words := strings.Fields(cmd.Name)
		if len(words) <= len(group) || !slices.Equal(words[:len(group)], group) {
			continue
		}
		next := offer{words[len(group)], cmd.Summary}
		if len(words) > len(group)+1 {
			next.description = "The " + next.word + " commands"
		}
		if !slices.ContainsFunc(all, func(o offer) bool { return o.word == next.word }) {
			all = append(all, next)
		}
	}
	return all
}

func valueOffers(cmd Command, flag *pflag.Flag, word string) (all []offer) {
	switch value, _ := pflag.UnquoteUsage(flag); {
	case FlagKind(flag) != "":
		return idOffers(cmd, FlagKind(flag), word)
	case value == "FILE":
		return plain(wantFiles)
	case value == "DIR":
		return plain(wantDirs)
	case flag.Name == "by":
		return plain(usage.Groupings()...)
	case flag.Name == "blueprint":
		return blueprintOffers()
	case flag.Name == "agent":
		all = plain(supervisor.AgentNames()...)
		fallthrough
	case flag.Name == "harness":
		for _, h := range append(adapters.All(), adapters.Bridged()...) {
			all = append(all, offer{h.Name, h.Label})
		}
	}
	return all
}

func (t Table) argOffers(cmd Command, args []string, word string) []offer {
	switch name := cmd.argName(len(args)); {
	case cmd.ArgKind(len(args)) != "":
		return idOffers(cmd, cmd.ArgKind(len(args)), word)
	case name == "PLAN":
		return plain(wantFiles)
	case name == "SHELL":
		return plain("bash", "zsh", "fish", "powershell")
	case name == "COMMAND":
		return t.commandOffers(args)
	case cmd.Name == "flow blueprints":
		return blueprintOffers()
	case name == "GATE_ID" || name == "MESSAGE_ID":
		return askOffers(name == "GATE_ID")
	case len(args) == 1 && cmd.ArgKind(0) == supervisor.FlowID && cmd.Name != "task add":
		return taskOffers(args[0])
	}
	return nil
}

func blueprintOffers() (all []offer) {
	for _, b := range supervisor.Blueprints() {
		all = append(all, offer{b.Name, b.Description})
	}
	return all
}

// The functions below offer nothing where they cannot read: a Tab is no place for an error.

func idOffers(cmd Command, kind supervisor.IDKind, word string) (all []offer) {
	if cmd.OnlyReads {
		all = append(all, offer{supervisor.Last, "this repository's newest"})
	}
	if service, err := supervisor.Open(); err == nil {
		waiting := todoOffers(service, kind, word)
		if cmd.Section == Daily && len(waiting) > 0 {
			return waiting
		}
		// Runs and flows follow, under their own ids.
		all = append(all, slices.DeleteFunc(waiting, func(o offer) bool { return !strings.Contains(o.word, ".") })...)
		rows, _ := service.Matching(kind, word, mostIDs)
		for _, row := range rows {
			all = append(all, offer{row.RunID, cmp.Or(string(contracts.Value(row.Status)), string(row.State)) + ": " + row.Task})
		}
	}
	return all
}

func todoOffers(service *supervisor.Service, kind supervisor.IDKind, word string) (all []offer) {
	list, _ := service.Offline().Todo(context.Background(), false)
	for _, row := range contracts.Value(list).Rows {
		fits := kind == supervisor.AnyID || journal.IsFlow(row.ID) == (kind == supervisor.FlowID)
		if fits && len(all) < mostIDs && strings.HasPrefix(row.ShortID, word) {
			all = append(all, offer{row.ShortID, status.ItemWord(row.State) + ": " + row.Title})
		}
	}
	return all
}

func taskOffers(id string) (all []offer) {
	service, err := supervisor.Open()
	if err == nil {
		id, err = service.ResolveAs(supervisor.FlowID, id, true)
	}
	if err == nil {
		for _, t := range flowReport(service, id).Tasks {
			all = append(all, offer{t.Name, string(t.State)})
		}
	}
	return all
}

func askOffers(gates bool) (all []offer) {
	service, err := supervisor.Open()
	if err != nil {
		return nil
	}
	flows, _ := service.Flows(false)
	for _, listed := range slices.DeleteFunc(flows, func(f printed.ListedFlow) bool { return f.Waiting == 0 }) {
		report := flowReport(service, listed.FlowID)
		if gates {
			for _, g := range report.Gates {
				all = append(all, offer{g.GateID, g.Question.Question})
			}
			continue
		}
		for _, q := range report.Questions {
			all = append(all, offer{q.ID, q.Body})
		}
	}
	return all
}

func flowReport(service *supervisor.Service, id string) contracts.Flow {
	f, err := service.Flow(id)
	if err != nil {
		return contracts.Flow{}
	}
	report, _ := f.Report()
	return contracts.Value(report)
}
