package view

import (
	"fmt"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

// Memories is the table of `memory list`.
func Memories(s Style, all []printed.ListedMemory) string {
	if len(all) == 0 {
		return "This repository has no memory yet. `--memory NAME` or `delegate memory add NAME TEXT` begins one.\n"
	}
	return s.fit(tabulate(all, func(m printed.ListedMemory) []string {
		return []string{line(m.Name), plaintext.Plural(m.Notes, "note"), entries(m.Entries), day(m.ChangedAt)}
	}))
}

func entries(n int) string { return fmt.Sprint(n, either(n == 1, " entry", " entries")) }

func day(t contracts.Time) string { return t.Local().Format(time.DateOnly) }

// MemoryRows has a line for each note and entry.
func MemoryRows(s Style, m printed.Memory) string {
	var rows [][]string
	for _, n := range m.Notes {
		rows = append(rows, []string{line(n.ID), day(n.T), "pinned", plaintext.OneLine(n.Text, 100)})
	}
	for _, e := range m.Entries {
		rows = append(rows, []string{line(e.ID), day(e.T), line(e.Standing()), plaintext.OneLine(e.Task, 100)})
	}
	return s.fit(Table(rows)) + memoryEnd(m)
}

// Memory has the data that a run is sent, or else each note and entry in full.
func Memory(s Style, m printed.Memory) string {
	if m.Text != "" {
		return m.Text
	}
	var blocks []string
	for _, n := range m.Notes {
		p := page{Style: s}
		p.add("Note", commas(line(n.ID), day(n.T), either(n.By == "", "", "pinned by "+line(n.By))))
		p.add("Text", line(n.Text))
		blocks = append(blocks, p.text.String())
	}
	for _, e := range m.Entries {
		p := page{Style: s}
		p.add("Entry", commas(line(e.ID), day(e.T), either(e.Work == e.ID, "", "of "+line(e.Work)),
			either(e.Follows == "", "", "follows "+line(e.Follows))))
		p.add("Task", line(e.Task))
		p.add("Verdict", line(e.Standing()+either(e.Reason == "", "", ": "+e.Reason)))
		p.add("Failed", line(e.FailedCheck))
		more := either(e.MorePaths == 0, "", fmt.Sprint(" and ", e.MorePaths, " more"))
		p.add("Changed", plaintext.OneLine(strings.Join(e.Paths, ", ")+more, 1<<14))
		p.add("Summary", line(e.Summary))
		for _, lesson := range e.Lessons {
			p.add("Lesson", line(lesson))
		}
		blocks = append(blocks, p.text.String())
	}
	return strings.Join(blocks, "\n") + memoryEnd(m)
}

func memoryEnd(m printed.Memory) string {
	if len(m.Notes)+len(m.Entries) == 0 {
		return "Nothing was found.\n"
	}
	return either(m.More, "There are older entries; `--limit 0` prints them all.\n", "")
}

// Pinned is what `memory add` prints.
func Pinned(_ Style, m printed.Memory) string {
	return "pinned " + line(m.Notes[0].ID) + " in " + m.Name + ": " + line(m.Notes[0].Text) + "\n"
}

// Forgotten is what `memory forget` prints.
func Forgotten(_ Style, m printed.Memory) string {
	return "forgot " + plaintext.Plural(len(m.Notes), "note") + " and " + entries(len(m.Entries)) + " of " + m.Name + "\n"
}
