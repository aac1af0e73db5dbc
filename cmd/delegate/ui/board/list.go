package board

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/contracts/printed"
)

// Filter picks rows: those that have every word of Text and may change Repo, if given, and of each group the first Most.
type Filter struct {
	Text string `json:"text"`
	Repo string `json:"repo"`
	Most int    `json:"most"`
}

// Row is a row of `todo`, with what it asks.
type Row struct {
	Work      printed.TodoRow     `json:"work"`
	Questions []contracts.Message `json:"questions"`
	Gates     []contracts.Gate    `json:"gates"`
	// Places has the roots of the repositories that it may change.
	Places []string `json:"places"`
}

// Group has the first rows of those that pass the filter, and counts them all.
type Group struct {
	Name  printed.TodoGroup `json:"name"`
	Rows  []Row             `json:"rows"`
	Count int               `json:"count"`
}

// List is `todo --all`, filtered. Its other fields take no notice of the filter.
type List struct {
	Groups []Group `json:"groups"`
	// All counts the rows, Places has their repositories, and HasPulls says that some have a pull request.
	All      int      `json:"all"`
	Places   []string `json:"places"`
	HasPulls bool     `json:"has_pulls"`
	Finished int      `json:"finished"`
}

// list shows pull requests as they were last seen, so that it never waits for GitHub.
func (b board) list(ctx context.Context, filter Filter) (*List, error) {
	todo, err := b.service.Offline().Todo(ctx, true)
	if err != nil {
		return nil, err
	}
	list := &List{All: len(todo.Rows), Finished: todo.Finished}
	words := strings.Fields(strings.ToLower(filter.Text))
	var asking, others []*printed.TodoRow
	for i := range todo.Rows {
		// An agent that waits for an answer must not be buried under failures.
		if work := &todo.Rows[i]; len(work.Questions)+len(work.Gates) > 0 {
			asking = append(asking, work)
		} else {
			others = append(others, work)
		}
	}
	for _, work := range append(asking, others...) {
		places := placesOf(work)
		for _, place := range places {
			if !slices.Contains(list.Places, place) {
				list.Places = append(list.Places, place)
			}
		}
		list.HasPulls = list.HasPulls || work.PullRequest != nil
		if (filter.Repo == "" || slices.Contains(places, filter.Repo)) && hasWords(work, places, words) {
			list.add(work, places, filter.Most)
		}
	}
	slices.Sort(list.Places)
	return list, nil
}

// add takes rows in the order of their groups.
func (l *List) add(work *printed.TodoRow, places []string, most int) {
	if len(l.Groups) == 0 || l.Groups[len(l.Groups)-1].Name != work.Group {
		l.Groups = append(l.Groups, Group{Name: work.Group})
	}
	group := &l.Groups[len(l.Groups)-1]
	group.Count++
	if group.Count <= most {
		group.Rows = append(group.Rows, Row{*work, work.Questions, work.Gates, places})
	}
}

func placesOf(work *printed.TodoRow) []string {
	if work.Checkout == nil {
		return nil
	}
	places := []string{*work.Checkout}
	for _, repo := range work.Repos {
		if !repo.ReadOnly {
			places = append(places, repo.From(*work.Checkout))
		}
	}
	return places
}

func hasWords(work *printed.TodoRow, places, words []string) bool {
	if len(words) == 0 {
		return true
	}
	parts := []string{work.ID, work.ShortID, work.Title, string(work.State), work.Evidence, contracts.Value(work.Detail)}
	for _, place := range places {
		parts = append(parts, filepath.Base(place))
	}
	text := strings.ToLower(strings.Join(parts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// Pulls says why some pull requests are shown as they were last seen.
type Pulls struct {
	Warnings []string `json:"warnings"`
}

// refreshPulls asks GitHub as `todo` does, which takes the work of a merged pull request as landed.
func (b board) refreshPulls(ctx context.Context, _ route.Nothing) (pulls Pulls, err error) {
	todo, err := b.service.Todo(ctx, true)
	for _, row := range contracts.Value(todo).Rows {
		stale := contracts.Value(row.PullRequest).Stale
		if warning := "Pull requests are shown as they were last seen: " + stale; stale != "" && !slices.Contains(pulls.Warnings, warning) {
			pulls.Warnings = append(pulls.Warnings, warning)
		}
	}
	return pulls, err
}
