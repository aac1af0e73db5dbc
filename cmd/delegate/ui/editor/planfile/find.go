package planfile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options/document"
)

// Found is a file that looks like a plan.
type Found struct {
	Path  string `json:"path"`
	About string `json:"about"`
}

// Find lists the plans that git does not ignore.
func (r Repo) Find(ctx context.Context) ([]Found, error) {
	listed, err := git.In(string(r)).Git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(strings.Split(listed, "\x00"), func(name string) bool { return checkName(name) != nil })
	slices.Sort(names)
	plans := []Found{}
	for _, name := range slices.Compact(names) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		file, _ := r.Read(name) // What cannot be read has no text.
		if about, isPlan := describe(file.Text); isPlan {
			plans = append(plans, Found{Path: name, About: plaintext.OneLine(about, 200)})
		}
	}
	return plans, nil
}

// describe tells a plan, even a broken one, from other programs' files that have tasks.
func describe(text string) (about string, isPlan bool) {
	work := []string{"prompt", "argv", "reviews"}
	if !strings.Contains(text, "tasks") || !slices.ContainsFunc(work, func(key string) bool { return strings.Contains(text, key) }) {
		return "", false
	}
	root, err := document.Parse("", "plan", text)
	if err != nil || root == nil {
		return "Not valid YAML", strings.Contains("\n"+text, "\ntasks:")
	}
	tasks := contracts.Value(root.Get("tasks"))
	isPlan = tasks.Kind == document.Map && slices.ContainsFunc(tasks.Items, func(task *document.Node) bool {
		return task.Get("candidates") != nil || slices.ContainsFunc(work, func(key string) bool { return task.Get(key) != nil })
	})
	return contracts.Value(cmp.Or(root.Get("description"), root.Get("objective"))).Text, isPlan
}
