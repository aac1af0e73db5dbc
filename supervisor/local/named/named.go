// Package named finds the files that agents were asked for, wrote or spoke of. Among a build's output, only that tells a report.
package named

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/run"
	"delegate/supervisor/run/runlog"
	"delegate/supervisor/space/unsaved"
)

// Files returns them for the runs of a space.
func Files(runs []string) (named unsaved.Names) {
	for i, stored := range runs {
		folder := journal.Folder(stored)
		h, err := run.Open(folder)
		if err != nil {
			continue
		}
		m := h.Metadata()
		// What a command prints, as when a build lists its output, is nobody's word.
		if m.Taskless() {
			named.Mentioned = append(named.Mentioned, mentioned(strings.Join(contracts.Value(m.Launched).Argv, " "))...)
			continue
		}
		// A flow's later prompts quote failed checks, which name their own reports.
		if i == 0 || m.FlowID == nil {
			named.Mentioned = append(named.Mentioned, mentioned(m.Task)...)
		}
		answer, _ := disk.ReadFile(folder.Path(journal.AnswerFile))
		claim := contracts.Value(contracts.Value(envelope.ReadBlock(string(answer))).Files)
		named.Mentioned = append(named.Mentioned, mentioned(string(answer))...)
		named.Written = slices.Concat(named.Written, envelope.SplitFiles(claim, nil), edited(folder))
	}
	return named
}

// builtCode is made again from its source, whoever speaks of it.
const builtCode = " .js .mjs .cjs .ts .map .css .wasm .jar .war .whl .class .o .a .so .dylib .dll .exe .pyc "

// mentioned returns the words of a text, and what it has between backticks, that may be paths.
func mentioned(text string) (paths []string) {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("`\"'“”()[]<>,;:*|=#", r) })
	for _, word := range append(words, regexp.MustCompile("`[^`\n]+`").FindAllString(text, -1)...) {
		word = strings.TrimRight(strings.Trim(word, "`"), ".!?")
		if strings.ContainsAny(word, `./\`) && !strings.Contains(builtCode, " "+path.Ext(word)+" ") {
			paths = append(paths, word)
		}
	}
	return paths
}

// edited returns the paths that a run's stream shows its tools writing.
func edited(folder journal.Folder) (paths []string) {
	log := runlog.New(folder, "", time.Time{}, runlog.Options{})
	defer log.Close()
	for more := log.Begin() == nil; more; {
		more, _ = log.Step(func(line printed.LogLine) { paths = append(paths, line.Paths...) })
	}
	return paths
}
