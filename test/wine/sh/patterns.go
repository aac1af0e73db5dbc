//go:build windows

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

// fromBasic turns a POSIX basic regular expression into Go's kind.
var fromBasic = strings.NewReplacer(`\\`, `\\`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`, `\|`, `|`, `\+`, `+`, `\?`, `?`,
	`(`, `\(`, `)`, `\)`, `{`, `\{`, `}`, `\}`, `|`, `\|`, `+`, `\+`, `?`, `\?`).Replace

func grep(c call) error {
	set, err := c.flags("acEFhiIloqrsvxe:m:")
	if err != nil {
		return err
	}
	has := func(letter rune) bool { return set[letter] != "" }
	pattern := set['e']
	if !has('e') {
		pattern, c.args = c.args[0], c.args[1:]
	}
	if has('F') {
		pattern = regexp.QuoteMeta(pattern)
	} else if !has('E') {
		pattern = fromBasic(pattern)
	}
	if has('x') {
		pattern = "^(?:" + pattern + ")$"
	}
	if has('i') {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	files := c.args
	if len(files) == 0 {
		files = []string{"-"}
	} else if has('r') {
		files = nil
		err = each(c.args, func(name string) error {
			below, err := c.filesBelow(name)
			files = append(files, below...)
			return err
		})
	}
	matched := false
	err = errors.Join(err, each(files, func(name string) error {
		c.args = []string{name}
		lines, err := c.lines()
		var found []string
		for _, line := range lines {
			if strconv.Itoa(len(found)) == set['m'] {
				break
			}
			if has('o') {
				found = append(found, re.FindAllString(line, -1)...)
			} else if re.MatchString(line) != has('v') {
				found = append(found, line)
			}
		}
		matched = matched || found != nil
		switch {
		case has('q') || err != nil:
			return err
		case has('l') && found != nil:
			return c.print(c.args)
		case has('c'):
			found = []string{strconv.Itoa(len(found))}
		}
		for i := range found {
			if !has('h') && (has('r') || len(files) > 1) {
				found[i] = name + ":" + found[i]
			}
		}
		return c.print(found)
	}))
	switch {
	case err != nil && (!matched || !has('q')):
		if !has('s') {
			fmt.Fprintln(c.Stderr, "grep:", err)
		}
		return interp.ExitStatus(2)
	case !matched:
		return interp.ExitStatus(1)
	}
	return nil
}

// sedCommand is an optional address, then d, p, q or s/PATTERN/TEXT/FLAGS.
var sedCommand = regexp.MustCompile(`^(\$|\d*|/(?:\\.|[^/])*/)(?:([dpq])|s/((?:\\.|[^/])*)/((?:\\.|[^/])*)/([gp]*))$`)

var fromReplacement = strings.NewReplacer(`$`, `$$`, `\1`, `${1}`, `\2`, `${2}`, `\&`, `&`, `&`, `${0}`, `\/`, `/`, `\n`, "\n").Replace

func sed(c call) error {
	backup, inPlace := strings.CutPrefix(c.args[0], "-i")
	if inPlace {
		c.args = c.args[1:]
	}
	set, err := c.flags("n")
	if err != nil {
		return err
	}
	parts := sedCommand.FindStringSubmatch(c.args[0])
	if parts == nil {
		return errors.New("the stand-in in test/wine/sh cannot read " + c.args[0])
	}
	address, verb, flags := parts[1], parts[2], parts[5]
	where, err := regexp.Compile(fromBasic(strings.Trim(address, "/")))
	what, bad := regexp.Compile(fromBasic(parts[3]))
	c.args = c.args[1:]
	text, unread := c.text()
	if err := errors.Join(err, bad, unread); err != nil {
		return err
	}
	var out strings.Builder
	number, read := 0, 0
	for whole := range strings.Lines(text) {
		line := strings.TrimSuffix(whole, "\n")
		ending := whole[len(line):]
		number, read = number+1, read+len(whole)
		chosen := address == "" || address == strconv.Itoa(number) || address == "$" && read == len(text) ||
			strings.HasPrefix(address, "/") && where.MatchString(line)
		again := chosen && verb == "p"
		if at := what.FindStringSubmatchIndex(line); chosen && verb == "" && at != nil {
			if again = strings.Contains(flags, "p"); strings.Contains(flags, "g") {
				line = what.ReplaceAllString(line, fromReplacement(parts[4]))
			} else {
				line = line[:at[0]] + string(what.ExpandString(nil, fromReplacement(parts[4]), line, at)) + line[at[1]:]
			}
		}
		if again {
			out.WriteString(line + ending)
		}
		if set['n'] == "" && (!chosen || verb != "d") {
			out.WriteString(line + ending)
		}
		if chosen && verb == "q" {
			break
		}
	}
	if !inPlace {
		_, err := fmt.Fprint(c.Stdout, out.String())
		return err
	}
	file := c.path(c.args[0])
	return errors.Join(os.WriteFile(file+backup, []byte(text), 0o644), os.WriteFile(file, []byte(out.String()), 0o644))
}
