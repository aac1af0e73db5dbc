//go:build windows

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

var tools = map[string]func(call) error{
	"basename": func(c call) error { return c.print([]string{filepath.Base(c.args[0])}) },
	"dirname":  func(c call) error { return c.print([]string{filepath.ToSlash(filepath.Dir(c.args[0]))}) },
	"date":     func(c call) error { return c.print([]string{strconv.FormatInt(time.Now().Unix(), 10)}) },
	"sleep":    sleep, "env": env, "setsid": setsid, "printenv": printenv, "kill": kill, "wait": wait,
	"cat": cat, "tee": tee, "seq": seq, "yes": yes, "head": head, "tail": tail, "wc": wc, "cut": cut, "sort": sortLines, "tr": tr,
	"grep": grep, "sed": sed, "cmp": compare,
	"touch": touch, "mkdir": mkdir, "rmdir": rmdir, "rm": rm, "mv": mv, "cp": cp, "ls": ls, "chmod": chmod,
}

// call is one use of a tool.
type call struct {
	interp.HandlerContext
	ctx  context.Context
	args []string
}

// flags takes the leading options off the arguments. In known, a colon follows each letter that has a value. -5 is -n 5.
func (c *call) flags(known string) (map[rune]string, error) {
	set := map[rune]string{}
	for len(c.args) > 0 && len(c.args[0]) > 1 && c.args[0][0] == '-' {
		letters := c.args[0][1:]
		if c.args = c.args[1:]; letters == "-" {
			break
		}
		if _, err := strconv.Atoi(letters); err == nil {
			letters = "n" + letters
		}
		for i, letter := range letters {
			if !strings.ContainsRune(known, letter) {
				return nil, fmt.Errorf("the stand-in in test/wine/sh has no option -%c", letter)
			}
			if set[letter] = "on"; strings.Contains(known, string(letter)+":") {
				if set[letter] = letters[i+1:]; set[letter] == "" {
					set[letter], c.args = c.args[0], c.args[1:]
				}
				break
			}
		}
	}
	return set, nil
}

func (c call) path(name string) string {
	switch {
	case name == "/dev/null":
		return os.DevNull
	case filepath.IsAbs(name):
		return name
	}
	return filepath.Join(c.Dir, name)
}

// copyTo copies the files that the arguments name, or else stdin.
func (c call) copyTo(to io.Writer) error {
	if len(c.args) == 0 {
		c.args = []string{"-"}
	}
	return each(c.args, func(name string) error {
		from := c.Stdin
		if name == "/dev/zero" {
			from = zeros{}
		} else if name != "-" {
			file, err := os.Open(c.path(name))
			if err != nil {
				return err
			}
			defer file.Close()
			from = file
		}
		_, err := io.Copy(to, from)
		return err
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func (c call) text() (string, error) {
	var text strings.Builder
	err := c.copyTo(&text)
	return text.String(), err
}

func (c call) lines() (lines []string, _ error) {
	text, err := c.text()
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines, err
}

func (c call) print(lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(c.Stdout, strings.Join(lines, "\n")+"\n")
	return err
}

func each(words []string, do func(string) error) (err error) {
	for _, word := range words {
		err = errors.Join(err, do(word))
	}
	return err
}

func sleep(c call) error {
	pause, err := time.ParseDuration(c.args[0] + "s")
	time.Sleep(pause)
	return err
}
