package usage

import (
	"cmp"

	"delegate/contracts"
	"delegate/contracts/printed"
)

// ByAgent is the grouping that also tells what came of the work.
const ByAgent = "agent"

// AgentOf names a run's agent as the config does, or else by its CLI.
func AgentOf(row contracts.Listed) string { return cmp.Or(row.Agent, row.Harness) }

// Try is what came of one agent's work on one piece. First is its first run there.
type Try struct {
	First               contracts.Listed
	PassedFirst, Landed bool
}

// AddTries counts, in a report by agent, the tries that began in its time.
func AddTries(report *printed.UsageReport, tries []Try) {
	report.Total.Work = &printed.UsageWork{}
	byAgent := map[string]*printed.UsageWork{}
	for i := range report.Groups {
		group := &report.Groups[i]
		group.Work = &printed.UsageWork{}
		byAgent[contracts.Value(group.Key)] = group.Work
	}
	for _, try := range tries {
		own := byAgent[AgentOf(try.First)]
		if own == nil || try.First.StartedAt.Before(report.Since.Time) {
			continue
		}
		for _, work := range []*printed.UsageWork{own, report.Total.Work} {
			work.Pieces++
			if try.PassedFirst {
				work.PassedFirst++
			}
			if try.Landed {
				work.Landed++
			}
		}
	}
}
