//go:build windows

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

func cat(c call) error { return c.copyTo(c.Stdout) }

func tee(c call) error {
	set, err := c.flags("a")
	if err != nil {
		return err
	}
	mode := os.O_TRUNC
	if set['a'] != "" {
		mode = os.O_APPEND
	}
	all := []io.Writer{c.Stdout}
	for _, name := range c.args {
		file, err := os.OpenFile(c.path(name), os.O_WRONLY|os.O_CREATE|mode, 0o644)
		if err != nil {
			return err
		}
		defer file.Close()
		all = append(all, file)
	}
	_, err = io.Copy(io.MultiWriter(all...), c.Stdin)
	return err
}

func seq(c call) error {
	var first, last int
	if _, err := fmt.Sscan(strings.Join(append([]string{"1"}, c.args...)[len(c.args)-1:], " "), &first, &last); err != nil {
		return err
	}
	var lines []string
	for n := first; n <= last; n++ {
		lines = append(lines, strconv.Itoa(n))
	}
	return c.print(lines)
}

func yes(c call) error {
	lines := slices.Repeat([]string{cmp.Or(strings.Join(c.args, " "), "y")}, 1000)
	for c.print(lines) == nil {
	}
	return interp.ExitStatus(141)
}

// beginning passes on so many bytes or lines, and then fails with io.EOF.
type beginning struct {
	to    io.Writer
	left  int
	bytes bool
}

func (b *beginning) Write(p []byte) (int, error) {
	end := 0
	for ; end < len(p) && b.left > 0; end++ {
		if b.bytes || p[end] == '\n' {
			b.left--
		}
	}
	n, err := b.to.Write(p[:end])
	if b.left == 0 {
		return n, io.EOF
	}
	return n, err
}

func head(c call) error {
	set, err := c.flags("c:n:")
	count, bad := strconv.Atoi(cmp.Or(set['c'], set['n'], "10"))
	if err := cmp.Or(err, bad); err != nil {
		return err
	}
	if err := c.copyTo(&beginning{c.Stdout, count, set['c'] != ""}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// filter prints what a tool makes of its input's lines.
func (c call) filter(known string, do func(lines []string, set map[rune]string) ([]string, error)) error {
	set, err := c.flags(known)
	if err != nil {
		return err
	}
	lines, err := c.lines()
	if err != nil {
		return err
	}
	if lines, err = do(lines, set); err != nil {
		return err
	}
	return c.print(lines)
}

func tail(c call) error {
	return c.filter("n:", func(lines []string, set map[rune]string) ([]string, error) {
		count, err := strconv.Atoi(cmp.Or(set['n'], "10"))
		return lines[max(0, len(lines)-count):], err
	})
}

func sortLines(c call) error {
	return c.filter("", func(lines []string, _ map[rune]string) ([]string, error) {
		return slices.Sorted(slices.Values(lines)), nil
	})
}

func cut(c call) error {
	return c.filter("f:d:", func(lines []string, set map[rune]string) ([]string, error) {
		field, err := strconv.Atoi(set['f'])
		for i, line := range lines {
			if fields := strings.Split(line, cmp.Or(set['d'], "\t")); err == nil && field <= len(fields) {
				lines[i] = fields[field-1]
			}
		}
		return lines, err
	})
}

func wc(c call) error {
	set, err := c.flags("cl")
	if err != nil {
		return err
	}
	text, err := c.text()
	count := strings.Count(text, "\n")
	if set['c'] != "" {
		count = len(text)
	}
	return errors.Join(err, c.print([]string{strings.Join(append([]string{strconv.Itoa(count)}, c.args...), " ")}))
}

func compare(c call) error {
	if _, err := c.flags("s"); err != nil {
		return err
	}
	other := c
	c.args, other.args = c.args[:1], c.args[1:]
	first, err := c.text()
	second, otherErr := other.text()
	if err = errors.Join(err, otherErr); err == nil && first != second {
		return interp.ExitStatus(1)
	}
	return err
}

func tr(c call) error {
	set, err := c.flags("d")
	if err != nil {
		return err
	}
	from, to := byteSet(c.args[0]), byteSet(c.args[len(c.args)-1])
	input, err := io.ReadAll(c.Stdin)
	var output []byte
	for _, b := range input {
		if i := slices.Index(from, b); i < 0 {
			output = append(output, b)
		} else if set['d'] == "" {
			output = append(output, to[min(i, len(to)-1)])
		}
	}
	_, failed := c.Stdout.Write(output)
	return errors.Join(err, failed)
}

// byteSet spells out escapes and ranges.
func byteSet(text string) (set []byte) {
	if text == `\0` {
		return []byte{0}
	}
	if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = plain
	}
	for i := 0; i < len(text); i++ {
		if text[i] != '-' || i == 0 || i == len(text)-1 {
			set = append(set, text[i])
			continue
		}
		for b := text[i-1] + 1; b < text[i+1]; b++ {
			set = append(set, b)
		}
	}
	return set
}
