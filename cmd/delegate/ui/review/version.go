package review

import (
	"context"
	"slices"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/status"
	"delegate/supervisor"
)

// Version is the evidence and the patch of one version.
type Version struct {
	Shown
	Report   contracts.ItemReport `json:"report"`
	Isolated bool                 `json:"isolated"`
	// TestsNote says what it did to the tests, if that weakens its checks.
	TestsNote string `json:"tests_note"`
	// Message is that of the commit which it would land as.
	Message string `json:"message"`
	Files   []File `json:"files"`
	// Since is what has changed after the version that was seen at SeenAt, if another was.
	Since  []File         `json:"since"`
	SeenAt contracts.Time `json:"seen_at"`
	// Stages has the checks of a flow's tasks, which each saw a part of the work.
	Stages []Stage `json:"stages"`
	Races  []Race  `json:"races"`
}

// Stage is a task's checks.
type Stage struct {
	Task   string            `json:"task"`
	Verify []contracts.Check `json:"verify"`
}

// File is one file's part of a diff, with control characters spelt out.
type File struct {
	Path  string   `json:"path"`
	Notes []string `json:"notes"`
	Test  bool     `json:"test"`
	// Lines are those of its hunks, with their signs and headings.
	Lines []string `json:"lines"`
}

func filesOf(diff []supervisor.DiffFile) []File {
	files := make([]File, len(diff))
	for i, file := range diff {
		files[i] = File{Path: file.Path, Notes: file.Notes, Test: file.Test}
		for _, line := range file.Lines {
			files[i].Lines = append(files[i].Lines, line.Text)
		}
	}
	return files
}

func (s screen) review(ctx context.Context, in Shown) (*supervisor.Review, error) {
	r, err := s.service.Review(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return r, r.Still(in.Version)
}

func (s screen) version(ctx context.Context, in Shown) (*Version, error) {
	r, err := s.review(ctx, in)
	if err != nil {
		return nil, err
	}
	tasks, err := s.tasks(r.Piece)
	if err != nil {
		return nil, err
	}
	out := &Version{
		Shown: Shown{r.ID, r.Version()}, Report: r.ItemReport, Isolated: r.Isolated, TestsNote: status.ProofNote(r.Proof, r.Verify),
		Message: r.Message, Files: filesOf(r.Files), Since: filesOf(r.Since), SeenAt: r.SeenAt, Races: races(tasks),
	}
	for _, t := range tasks {
		at := slices.IndexFunc(t.Attempts, func(a contracts.Attempt) bool { return a.RunID == contracts.Value(t.RunID) })
		if r.Name == "" && at >= 0 {
			out.Stages = append(out.Stages, Stage{t.Name, contracts.Value(t.Attempts[at].AttemptResult).Verify})
		}
	}
	return out, nil
}

func (s screen) seen(ctx context.Context, in Shown) (route.Nothing, error) {
	r, err := s.review(ctx, in)
	if err != nil {
		return route.Nothing{}, err
	}
	return route.Nothing{}, r.SetSeen()
}
