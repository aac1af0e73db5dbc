// Command delegate supervises coding agents and measures what they did.
package main

import (
	"fmt"
	"os"
	"strings"

	_ "delegate/cmd/delegate/early"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

func main() {
	args := os.Args[1:]
	var err error
	if shell := supervisor.ShellCall(args); shell != nil {
		err = shell()
	} else if len(args) > 0 && supervisor.Hidden(args[0]) != nil {
		err = supervisor.Hidden(args[0])()
	} else {
		err = dispatch(newCall(os.Stdin, os.Stdout, os.Stderr), args)
		supervisor.Leave()
	}
	if contracts.ExitCode(err) == contracts.ExitIO && readerLeft(err) {
		os.Exit(exitBrokenPipe)
	}
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "delegate:", strings.TrimSpace(plaintext.Printable(err.Error())))
	}
	os.Exit(contracts.ExitCode(err))
}
