package forge

import (
	"context"
	"fmt"
	"strings"

	"delegate/contracts"
)

// maxFeedback bounds Feedback.Text, in bytes, so that a prompt holds it whole.
const maxFeedback = 40 << 10

// Feedback is what a pull request's checks and reviewers ask for.
type Feedback struct {
	// Text is data, to be fenced: anyone can make a test print anything.
	Text string
	contracts.Feedback
	// Reviews are the ids of the reviews that Text covers.
	Reviews []string
}

// Feedback reads the failing checks, and the open review comments of people who may write to the repository.
func (r Repo) Feedback(ctx context.Context, number int, answered []string) (*Feedback, error) {
	f := &Feedback{}
	if err := f.addChecks(ctx, r, number); err != nil {
		return nil, err
	}
	if err := f.addReviews(ctx, r, number, answered); err != nil {
		return nil, err
	}
	if err := f.addThreads(ctx, r, number); err != nil {
		return nil, err
	}
	return f, nil
}

// add reports whether there was room.
func (f *Feedback) add(text string) bool {
	text = strings.TrimSpace(text) + "\n\n"
	if len(f.Text)+len(text) > maxFeedback {
		return false
	}
	f.Text += text
	return true
}

// LeftOut says what Text lacks.
func (f *Feedback) LeftOut() (notes []string) {
	note := func(n int, what string) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d left out", what, n))
		}
	}
	note(f.Strangers, "comments by people who may not write to the repository")
	note(f.MoreComments, "comments for which there is no room until others are resolved")
	note(f.MoreChecks, fmt.Sprintf("failing checks after the first %d", maxLogs))
	note(f.LostLogs, "logs that GitHub does not give")
	return notes
}
