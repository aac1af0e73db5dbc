package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

func memorySection() section {
	return section{"Memory", []command{
		{"memory add", "NAME TEXT", "Pin a note, which every run with that memory is sent",
			`delegate memory add api "Run make gen after changing a .proto file"`, memoryAddCommand},
		{"memory list", "[NAME]", "List this repository's memories, or what one holds", "delegate memory list api", memoryListCommand},
		{"memory show", "NAME [ENTRY…]", "Print what a run would be sent, or some entries in full",
			"delegate memory show api", memoryShowCommand},
		{"memory search", "NAME WORD…", "Find the notes and entries that have every word",
			"delegate memory search api flaky auth_test.go", memorySearchCommand},
		{"memory forget", "NAME [ENTRY…]", "Remove notes or entries for good", "delegate memory forget api a1b2c3", memoryForgetCommand},
	}}
}

// withMemory is prints for the memory that the first argument names, which must exist. get has the other arguments.
func withMemory(page func(view.Style, printed.Memory) string, get func(supervisor.Memory, []string) (printed.Memory, error),
) func(*call) error {
	return prints(page, func(c *call, _ *supervisor.Service) (printed.Memory, error) {
		m, err := supervisor.OpenMemory(c.args[0])
		if err == nil {
			err = m.MustExist()
		}
		if err != nil {
			return printed.Memory{}, err
		}
		return get(m, c.args[1:])
	})
}

func memoryAddCommand(*pflag.FlagSet) func(*call) error {
	return prints(view.Pinned, func(c *call, _ *supervisor.Service) (printed.Memory, error) {
		m, err := supervisor.OpenMemory(c.args[0])
		if err != nil {
			return printed.Memory{}, err
		}
		return m.Pin(c.args[1])
	})
}

// searching declares --limit, and returns a search for some words within it.
func searching(flags *pflag.FlagSet, usual int) func(supervisor.Memory, []string) (printed.Memory, error) {
	limit := flags.Int("limit", usual, "print the newest `N` entries at most; 0 is all")
	return func(m supervisor.Memory, words []string) (printed.Memory, error) {
		switch {
		case *limit < 0:
			return printed.Memory{}, contracts.Refusef("--limit is %d; give 0 or more", *limit)
		case slices.ContainsFunc(words, func(word string) bool { return strings.TrimSpace(word) == "" }):
			return printed.Memory{}, contracts.Refusef("a word to search for is empty; leave it out, or use `delegate memory list`")
		}
		return m.Search(words, *limit)
	}
}

func memoryListCommand(flags *pflag.FlagSet) func(*call) error {
	one := withMemory(view.MemoryRows, searching(flags, 30))
	all := prints(view.Memories, func(*call, *supervisor.Service) ([]printed.ListedMemory, error) { return supervisor.Memories() })
	return func(c *call) error {
		if len(c.args) == 0 {
			return all(c)
		}
		return one(c)
	}
}

func memoryShowCommand(*pflag.FlagSet) func(*call) error {
	return withMemory(view.Memory, func(m supervisor.Memory, ids []string) (printed.Memory, error) {
		if len(ids) == 0 {
			return m.Sent()
		}
		return m.Named(ids)
	})
}

func memorySearchCommand(flags *pflag.FlagSet) func(*call) error {
	return withMemory(view.Memory, searching(flags, 10))
}

func memoryForgetCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "forget every note and entry")
	return withMemory(view.Forgotten, func(m supervisor.Memory, ids []string) (printed.Memory, error) {
		if *all == (len(ids) > 0) {
			return printed.Memory{}, contracts.Refusef("give either the ids to forget, which `delegate memory list NAME` shows, or --all")
		}
		return m.Forget(ids)
	})
}
