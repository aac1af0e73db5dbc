package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options/config"
	"delegate/supervisor/space/include"
)

// Init writes the files that root lacks, and trusts the config if it wrote that. It
// runs none of the project's commands. usersAgent is the default in the user's config, if any.
func Init(ctx context.Context, root string, clis []printed.CLIHealth, usersAgent string) (printed.Initialized, error) {
	out := printed.Initialized{Root: root, Include: []string{}, Written: []string{}, Kept: []string{}, Warnings: []string{}}
	s, err := surveyRoot(ctx, root)
	if err != nil {
		return out, err
	}
	out.Kinds, out.Verify = append([]string{}, s.kinds...), append([]string{}, s.verify...)
	out.Setup = contracts.OrNull(strings.Join(s.setup, " && "))
	for _, name := range s.needs {
		out.Include = append(out.Include, pattern(name))
	}
	cli := chooseCLI(&out, clis)
	out.Agent = contracts.OrNull(cmp.Or(usersAgent, cli))
	example := cmp.Or(cli, adapters.Agents()[0].Name)
	if usersAgent != "" {
		// The repository's file would override the user's choice.
		cli, out.Warnings = "", out.Warnings[:0]
	}
	out.Warnings = append(out.Warnings, s.warnings()...)

	written, err := create(&out, config.FileName, configText(cli, example, s))
	if err != nil {
		return out, err
	}
	if len(out.Include) > 0 {
		const heading = "# Ignored files that delegate copies into each space, where agents can read them.\n"
		if _, err := create(&out, include.File, heading+strings.Join(out.Include, "\n")+"\n"); err != nil {
			return out, err
		}
	}
	if !written {
		// That shows what the file would run, if it is not trusted.
		_, err := config.Load(root, "")
		out.Trusted, out.Next = err == nil, "delegate config"
		return out, nil
	}
	if _, err := config.Trust(root); err != nil {
		return out, fmt.Errorf("%s is written, and needs `delegate config trust`: %w", config.FileName, err)
	}
	out.Trusted, out.Next = true, `delegate run -t "Describe a change here"`
	if out.Agent == nil {
		out.Next = "delegate doctor"
	} else if s.spaces {
		out.Next = `delegate work "Describe a change here"`
	}
	return out, nil
}

// surveyRoot leaves in needs only what no .worktreeinclude brings along yet.
func surveyRoot(ctx context.Context, root string) (survey, error) {
	c, inGit := git.At(root)
	if !inGit {
		return tree{root: root}.survey(), nil
	}
	ignored, err := gitstate.Ignored(ctx, c, nil)
	if err != nil {
		return survey{}, err
	}
	s := tree{root, ignored}.survey()
	head, _ := c.Commit(ctx, "HEAD") // A new repository has none.
	s.spaces = head != ""
	s.needs, err = include.Unmatched(ctx, c, s.needs)
	return s, err
}

// chooseCLI lists the CLIs that work, and returns the first of those that are surest to be logged in.
func chooseCLI(out *printed.Initialized, clis []printed.CLIHealth) string {
	var in, unknown, loggedOut string
	out.CLIs = []string{}
	for _, cli := range clis {
		switch {
		case cli.Condition != printed.Installed:
			continue
		case cli.LoggedIn == nil:
			unknown = cmp.Or(unknown, cli.Harness)
		case *cli.LoggedIn:
			in = cmp.Or(in, cli.Harness)
		default:
			loggedOut = cmp.Or(loggedOut, cli.Harness)
		}
		out.CLIs = append(out.CLIs, cli.Harness)
	}
	switch {
	case len(out.CLIs) == 0:
		out.Warnings = append(out.Warnings, "no agent CLI was found; `delegate doctor` says which are looked for")
	case in+unknown == "":
		out.Warnings = append(out.Warnings, loggedOut+" is not logged in; run it once by itself")
	}
	return cmp.Or(in, unknown, loggedOut)
}

// warnings name what would keep the first run from being checked.
func (s survey) warnings() (warnings []string) {
	if !s.spaces {
		warnings = append(warnings, "agents will edit your own files, since `space: true` needs a git repository with a commit")
	}
	if len(s.verify) == 0 {
		warnings = append(warnings, "no test command was found, so nothing checks an agent's work until `verify` is set")
	}
	for _, command := range slices.Concat(s.setup, s.verify) {
		tool, _, _ := strings.Cut(command, " ")
		warning := fmt.Sprintf("%s is not on PATH; install it, or change the commands that use it", tool)
		if _, err := environ.Find(os.Environ(), "", tool); err != nil && !environ.IsPath(tool) && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// create writes a file in the root unless anything has its name, a dangling link included.
func create(out *printed.Initialized, name, text string) (written bool, err error) {
	path := filepath.Join(out.Root, name)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		out.Kept = append(out.Kept, name)
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		// Half a file would be kept by the next try.
		return false, errors.Join(err, journal.RemoveTree(path))
	}
	out.Written = append(out.Written, name)
	return true, nil
}
