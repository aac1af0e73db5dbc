package work

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

const (
	defaultMaxWait = "24h"
	// contextBytes is the room that a prompt has for patches and output, beside a long task.
	contextBytes = 64 << 10
)

// writePlan gives the text of the plan for some items.
func (w *work) writePlan(items []item) (string, error) {
	top := mapping{out: &strings.Builder{}}
	if err := w.writeSettings(top); err != nil {
		return "", err
	}
	listed := top.nested("items")
	for i := range items {
		it := &items[i]
		it.Name = strconv.Itoa(i + 1)
		keys := listed.nested(strconv.Quote(it.Name))
		keys.raw("title", scalar(it.Title))
		keys.text("key", it.Key)
		if it.Issue > 0 {
			keys.raw("issue", strconv.Itoa(it.Issue))
		}
	}
	tasks := top.nested("tasks")
	for _, it := range items {
		if err := w.writeTasks(tasks, it); err != nil {
			return "", contracts.Refusef("%s: %v", it.where, err)
		}
	}
	switch tooLarge := w.tasks > plan.MaxTasks || top.out.Len() > document.MaxBytes; {
	case tooLarge && len(items) == 1:
		return "", contracts.Refusef("%s does not fit in a plan of 1 MiB; put long material in a file, and name that", items[0].where)
	case tooLarge:
		return "", contracts.Refusef("%d items make %d tasks and %d KiB, and a flow takes %d and 1024 KiB; give fewer at a time",
			len(items), w.tasks, top.out.Len()>>10, plan.MaxTasks)
	}
	return top.out.String(), nil
}

func (w *work) writeSettings(top mapping) error {
	if !w.WithChanges {
		top.raw("base", "HEAD")
	}
	run := w.run
	run.Prove = cmp.Or(run.Prove, options.Merge(w.config.Defaults...).Prove, new(true))
	top.options(planOptions, &run)
	if w.Concurrency != nil {
		top.raw("concurrency", strconv.Itoa(*w.Concurrency))
	}
	top.text("on_limit", cmp.Or(w.OnLimit, contracts.LimitWait))
	if w.MaxWait == nil {
		top.raw("max_wait", defaultMaxWait)
	} else {
		top.raw("max_wait", w.MaxWait.Duration().String())
	}
	if w.Budget != nil {
		top.raw("budget", scalar(*w.Budget))
	}
	if w.Until != "" {
		until, err := plan.ParseUntil(w.Until, time.Now())
		if err != nil {
			return err
		}
		top.text("until", until.String())
	}
	if w.Notify != nil {
		top.raw("notify", scalar(*w.Notify))
	}
	if w.Land {
		top.raw("land", "true")
	}
	return nil
}

// writeTasks writes an item's steps, its builder and its reviews.
func (w *work) writeTasks(tasks mapping, it item) error {
	steps, reviewers, err := w.divide(it.text)
	if err != nil {
		return err
	}
	add := func(name string) mapping {
		w.tasks++
		keys := tasks.nested(name)
		keys.raw("item", strconv.Quote(it.Name))
		if size := len(it.text)*min(len(steps), 2) + len(it.data); size > contextBytes/4 {
			keys.raw("context_bytes", strconv.Itoa(size+contextBytes))
		}
		return keys
	}
	last := ""
	for i, step := range steps {
		name := fmt.Sprintf("step.%s.%d", it.Name, i+1)
		if i == len(steps)-1 {
			name = "build." + it.Name
		}
		keys := add(name)
		keys.text("needs", last)
		w.writeAgents(keys, step.agent)
		keys.options(builderOptions, &w.run)
		keys.raw("retries", strconv.Itoa(*cmp.Or(w.Retries, new(defaultRetries))))
		keys.raw("stop_if_unchanged", "true")
		keys.text("prompt", plan.Literal(promptFor(it, steps, i)))
		keys.text("data", it.data)
		last = name
	}
	for _, reviewer := range reviewers {
		keys := add("review." + it.Name + "." + reviewer)
		keys.raw("reviews", last)
		keys.text("agent", reviewer)
		keys.raw("rounds", "3")
		keys.raw("retries", "1")
	}
	return nil
}

// divide gives the steps of a text, and its reviewers. Read-only agents that are mentioned after the last writer review.
func (w *work) divide(text string) (steps []part, reviewers []string, err error) {
	steps, err = splitMentions(text, w.config)
	if len(steps) == 0 {
		return []part{{text: text}}, w.reviewers, err
	}
	reviewers = slices.Clone(w.reviewers)
	for len(steps) > 1 && w.readOnly(steps[len(steps)-1].agent) {
		if reviewer := steps[len(steps)-1].agent; !slices.Contains(reviewers, reviewer) {
			reviewers = append(reviewers, reviewer)
		}
		steps = steps[:len(steps)-1]
	}
	return steps, reviewers, w.checkWrites(steps[len(steps)-1].agent)
}

// writeAgents names the agent that was mentioned, or else those of the flags.
func (w *work) writeAgents(keys mapping, mentioned string) {
	switch {
	case mentioned != "":
		keys.text("agent", mentioned)
	case len(w.builders) == 1:
		keys.text(w.builders[0].key, w.builders[0].name)
	case len(w.builders) > 1:
		var candidates []string
		for _, b := range w.builders {
			candidates = append(candidates, "{"+b.key+": "+scalar(b.name)+"}")
		}
		keys.raw("candidates", list(candidates))
	}
}

// promptFor is what the nth step of an item is told.
func promptFor(it item, steps []part, n int) string {
	paragraphs := []string{steps[n].text}
	if paragraphs[0] != it.text && paragraphs[0] != strings.TrimSpace(it.text) {
		quoted := strings.ReplaceAll("> "+strings.ReplaceAll(strings.TrimSpace(it.text), "\n", "\n> "), "> \n", ">\n")
		role := "You are @" + steps[n].agent + ", and that is your part of the request below. The others do theirs, in order"
		if n > 0 {
			role += ", and the work of those before you is in your working directory"
		}
		paragraphs = append(paragraphs, role+".", quoted)
	}
	if it.note != "" {
		paragraphs = append(paragraphs, it.note)
	}
	return strings.Join(paragraphs, "\n\n")
}
