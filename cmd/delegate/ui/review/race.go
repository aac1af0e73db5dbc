package review

import (
	"context"
	"maps"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor"
)

// Race is a task that had several candidates.
type Race struct {
	Task       string      `json:"task"`
	Candidates []Candidate `json:"candidates"`
}

// Candidate is the last attempt of one of them.
type Candidate struct {
	Dispatch contracts.Dispatch      `json:"dispatch"`
	Result   contracts.AttemptResult `json:"result"`
	Won      bool                    `json:"won"`
}

// tasks returns those of a piece. A run has none.
func (s screen) tasks(p *supervisor.Piece) ([]contracts.TaskReport, error) {
	if !journal.IsFlow(p.ID) {
		return nil, nil
	}
	f, err := s.service.Flow(p.ID)
	if err != nil {
		return nil, err
	}
	report, err := f.Report()
	if err != nil {
		return nil, err
	}
	others := func(t contracts.TaskReport) bool { return !slices.Contains(p.Tasks, t.Name) }
	return slices.DeleteFunc(slices.Clone(report.Tasks), others), nil
}

func races(tasks []contracts.TaskReport) (all []Race) {
	for _, t := range tasks {
		last := map[int]Candidate{}
		for _, a := range t.Attempts {
			if a.AttemptResult != nil {
				last[a.Candidate] = Candidate{a.Dispatch, *a.AttemptResult, a.Won}
			}
		}
		if len(last) > 1 {
			byNumber := func(a, b Candidate) int { return a.Dispatch.Candidate - b.Dispatch.Candidate }
			all = append(all, Race{t.Name, slices.SortedFunc(maps.Values(last), byNumber)})
		}
	}
	return all
}

// Compared names an attempt of a piece. With Against, it asks for what would turn that attempt's work into its own.
type Compared struct {
	ID      string `json:"id"`
	RunID   string `json:"run_id"`
	Against string `json:"against"`
}

// Diff is a patch, file by file.
type Diff struct {
	Files []File `json:"files"`
}

func (s screen) candidate(ctx context.Context, in Compared) (*Diff, error) {
	// The flow that ran the race is meant, even if its work has gone on in another.
	f, err := s.service.Flow(in.ID)
	if err != nil {
		return nil, err
	}
	report, err := f.Report()
	if err != nil {
		return nil, err
	}
	for _, t := range report.Tasks {
		for _, a := range t.Attempts {
			if a.RunID == in.RunID && a.AttemptResult != nil {
				diff, err := s.service.Candidate(ctx, f, a, in.Against)
				return &Diff{filesOf(diff)}, err
			}
		}
	}
	return nil, contracts.Refusef("%s is no finished attempt of %s; choose another candidate", in.RunID, in.ID)
}
