package main

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/options/document"

	"github.com/spf13/pflag"
)

// optional is a flag whose absence can be told from any value.
type optional[T any] struct {
	to    **T
	kind  string
	parse func(string) (T, error)
}

func (o optional[T]) Set(text string) error {
	value, err := o.parse(text)
	if err == nil {
		*o.to = &value
	}
	return err
}

func (o optional[T]) String() string { return "" }
func (o optional[T]) Type() string   { return o.kind }

func textFlag(flags *pflag.FlagSet, to **string, name, short, usage string) {
	flags.VarP(optional[string]{to, "string", func(s string) (string, error) { return s, nil }}, name, short, usage)
}

// daysFlag takes a number of days, or a time with units.
func daysFlag(flags *pflag.FlagSet, to **float64, name, usage string) {
	flags.Var(optional[float64]{to, "time", func(s string) (float64, error) {
		days, ok := contracts.ParseTime(s, contracts.Day)
		if !ok {
			return 0, errors.New("a number of days that is not negative, or a time such as 30m, 12h or 2w")
		}
		return days, nil
	}}, name, usage)
}

func countFlag(flags *pflag.FlagSet, to **int, name, usage string) {
	flags.Var(count(to), name, usage)
}

func count(to **int) pflag.Value {
	return optional[int]{to, "count", func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < 0 {
			return 0, errors.New("a whole number that is not negative")
		}
		return n, nil
	}}
}

// timeFlag takes seconds, or a time with units.
func timeFlag(flags *pflag.FlagSet, to **contracts.Seconds, name, usage string) {
	flags.Var(optional[contracts.Seconds]{to, "time", contracts.ParseSeconds}, name, usage)
}

// seconds converts a timeFlag, or returns fallback if it was not given.
func seconds(given *contracts.Seconds, fallback time.Duration) time.Duration {
	if given == nil {
		return fallback
	}
	return given.Duration()
}

// setWithHome sets a flag. It expands the ~ of a path, as cmd and Windows PowerShell never do, and no shell does after "=".
func setWithHome(flags *pflag.FlagSet) func(*pflag.Flag, string) error {
	return func(flag *pflag.Flag, value string) error {
		// With --on, the folders of --allow-write are the host's.
		if kind, _ := pflag.UnquoteUsage(flag); slices.Contains([]string{"FILE", "DIR", "PATH"}, kind) && flag.Name != "allow-write" {
			value = withHome(value)
		}
		return flags.Set(flag.Name, value)
	}
}

// withHome leaves a ~ that is the name of a file here.
func withHome(path string) string {
	if expanded := document.ExpandHome(path); expanded != path && !journal.Exists("~") {
		return expanded
	}
	return path
}
