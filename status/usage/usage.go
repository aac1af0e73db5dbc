// Package usage totals the time, tokens and cost of runs.
package usage

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// Groupings are the values of `usage --by`.
func Groupings() []string { return []string{"harness", ByAgent, "model", "day", "flow", "repo"} }

// Totals sums the runs that started at or after since, in groups.
func Totals(rows []contracts.Listed, since time.Time, by string) (*printed.UsageReport, error) {
	if !slices.Contains(Groupings(), by) {
		return nil, contracts.Refusef("--by is %q; give one of %s", plaintext.Cut(by, 60), strings.Join(Groupings(), ", "))
	}
	report := &printed.UsageReport{
		Since: contracts.Time{Time: since}, By: by, Groups: []printed.UsageGroup{},
		Note: "Tokens do not compare across CLIs: each has its own tokenizer, prompt and cache.",
	}
	groups, keyOf := map[string]*printed.UsageGroup{}, groupKey(by)
	for _, row := range rows {
		switch {
		case row.StartedAt.Before(since):
		case row.State == contracts.Damaged:
			report.Damaged++
		default:
			key := keyOf(row)
			if groups[key] == nil {
				groups[key] = &printed.UsageGroup{Key: contracts.OrNull(key)}
			}
			count(groups[key], row)
			count(&report.Total, row)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		report.Groups = append(report.Groups, rounded(*groups[key]))
	}
	// Days and flows sort by time as they are.
	if by != "day" && by != "flow" {
		slices.SortStableFunc(report.Groups, func(a, b printed.UsageGroup) int { return b.Runs - a.Runs })
	}
	report.Total = rounded(report.Total)
	return report, nil
}

func groupKey(by string) func(contracts.Listed) string {
	repositories := map[string]string{}
	return func(row contracts.Listed) string {
		switch by {
		case "harness":
			return row.Harness
		case ByAgent:
			return AgentOf(row)
		case "model":
			return contracts.Value(row.Model)
		case "day":
			return row.StartedAt.Local().Format(time.DateOnly)
		case "flow":
			return contracts.Value(row.FlowID)
		}
		dir := contracts.Value(row.Checkout)
		if _, known := repositories[dir]; !known && dir != "" {
			repositories[dir] = dir
			// A repository's work trees count as one.
			if checkout, ok := git.Locate(dir); ok && journal.Exists(dir) && filepath.Base(checkout.CommonDir) == ".git" {
				repositories[dir] = filepath.Dir(checkout.CommonDir)
			}
		}
		return repositories[dir]
	}
}

func count(g *printed.UsageGroup, row contracts.Listed) {
	g.Runs++
	switch contracts.Value(row.Status) {
	case "":
		g.Unfinished++
	case contracts.Successful:
		g.Successful++
	case contracts.Abandoned:
		g.Abandoned++
	default:
		g.Failed++
	}
	// Nobody knows yet when a lost run ended.
	if row.State != contracts.Lost {
		g.ElapsedS += row.ElapsedS
	}
	if row.Tokens == nil {
		g.TokensUnknown++
	} else {
		g.Tokens = new(contracts.Value(g.Tokens) + *row.Tokens)
	}
	if row.CostUSD == nil {
		g.CostUnknown++
	} else {
		g.CostUSD = new(contracts.Value(g.CostUSD) + *row.CostUSD)
	}
}

// rounded finishes a group. Sums of cents are not exact in binary.
func rounded(g printed.UsageGroup) printed.UsageGroup {
	if finished := g.Runs - g.Unfinished; finished > 0 {
		g.SuccessRate = new(float64(g.Successful) / float64(finished))
	}
	g.ElapsedS = math.Round(g.ElapsedS*10) / 10
	if g.CostUSD != nil {
		g.CostUSD = new(math.Round(*g.CostUSD*1e9) / 1e9)
	}
	return g
}
