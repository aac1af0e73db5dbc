package view

import (
	"fmt"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

// Usage draws the totals, and on a terminal a bar of each group's runs.
func Usage(style Style, u *printed.UsageReport) string {
	notes := []string{u.Note}
	if u.Total.TokensUnknown+u.Total.CostUnknown > 0 {
		notes = append(notes, "+N? counts the runs whose tokens or cost are unknown; the sum leaves them out.")
	}
	if n := u.Total.Unfinished; n > 0 {
		notes = append(notes, "The success rate leaves out "+plaintext.Plural(n, "unfinished run")+".")
	}
	damaged := ""
	if u.Damaged > 0 {
		damaged = style.Warn("Not counted: "+plaintext.Plural(u.Damaged, "damaged run")+"; see `delegate list`.") + "\n"
	}
	if u.Total.Runs == 0 {
		return "no runs\n" + damaged
	}
	rows, most := [][]string{{strings.ToUpper(u.By), "RUNS", "SUCCESS", "TIME", "TOKENS", "", "COST", ""}}, 0
	if u.Total.Work != nil {
		rows[0] = append(rows[0], "PIECES", "FIRST TIME", "LANDED")
	}
	for _, g := range u.Groups {
		key := line(contracts.Value(g.Key))
		if g.Key == nil {
			key = either(u.By == "model", "(unknown)", "(none)")
		}
		// The end of a path says the most.
		if over := ansi.StringWidth(key) - max(26, style.Width-70); over > 0 && style.Width > 0 {
			key = ansi.TruncateLeft(key, over+1, "…")
		}
		rows = append(rows, usageRow(style, key, g))
		most = max(most, g.Runs)
	}
	lines := alignFigures(append(rows, usageRow(style, "total", u.Total)))
	room := min(40, style.Width-ansi.StringWidth(lines[0])-2)
	for i, g := range u.Groups {
		if room >= 5 {
			lines[i+1] += "  " + bar(style, g, float64(room)/float64(most))
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	lines[0], lines[len(lines)-1] = style.Dim(lines[0]), style.Bold(lines[len(lines)-1])
	lines = append(lines, "")
	if room >= 5 {
		lines = append(lines, fmt.Sprintf("%s successful  %s failed  %s abandoned  %s unfinished",
			style.Good("█"), style.Bad("▓"), style.Warn("▒"), style.Dim("░")))
	}
	for _, note := range notes {
		lines = append(lines, style.Dim(note))
	}
	return strings.Join(lines, "\n") + "\n" + damaged
}

func usageRow(style Style, key string, g printed.UsageGroup) []string {
	unknown := func(n int) string { return either(n == 0, "", style.Warn(fmt.Sprintf("+%d?", n))) }
	row := []string{key, Count(int64(g.Runs)), "-", Seconds(g.ElapsedS), "-", unknown(g.TokensUnknown), "-", unknown(g.CostUnknown)}
	if g.SuccessRate != nil {
		// Rounding up would show 100% beside a failure.
		row[2] = fmt.Sprintf("%d%%", 100*g.Successful/(g.Runs-g.Unfinished))
	}
	if g.Tokens != nil {
		row[4] = Count(*g.Tokens)
	}
	if g.CostUSD != nil {
		row[6] = dollars(*g.CostUSD)
	}
	if w := g.Work; w != nil {
		row = append(row, Count(int64(w.Pieces)), Count(int64(w.PassedFirst)), Count(int64(w.Landed)))
	}
	return row
}

// alignFigures sets all but the first column to the right. A column with no
// heading belongs to the one before it.
func alignFigures(rows [][]string) []string {
	lines := make([]string, len(rows))
	for column, heading := range rows[0] {
		width := 0
		for _, row := range rows {
			width = max(width, ansi.StringWidth(row[column]))
		}
		for i, row := range rows {
			switch {
			case width == 0:
			case column == 0:
				lines[i] = Left(row[column], width)
			case heading == "":
				lines[i] += " " + Left(row[column], width)
			default:
				lines[i] += Right(row[column], width+2)
			}
		}
	}
	return lines
}

// bar shows a group's runs by outcome, in shades that also tell without colour.
func bar(style Style, g printed.UsageGroup, cellsPerRun float64) string {
	drawn, runs := 0, 0
	part := func(n int, shade string) string {
		runs += n
		cells := max(0, int(math.Ceil(float64(runs)*cellsPerRun-1e-9))-drawn)
		drawn += cells
		return strings.Repeat(shade, cells)
	}
	return style.Good(part(g.Successful, "█")) + style.Bad(part(g.Failed, "▓")) +
		style.Warn(part(g.Abandoned, "▒")) + style.Dim(part(g.Unfinished, "░"))
}
