package learn

import (
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/logs"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/plan"
)

// task says what the work was.
func (p *piece) task(store journal.Store, s *engine.State) string {
	prompt, objective := p.lead.Agents[0].Prompt, s.Meta.Plan.Objective
	adopted := false
	if i := slices.IndexFunc(p.lead.Attempts, wasToldAll); i >= 0 {
		a := p.lead.Attempts[i]
		adopted = a.Result.Adopted
		if told, ok := toldInSession(store, a.RunID); ok {
			prompt, objective = maskedAsIn(told, p.lead.Agents[a.Candidate-1].Prompt), maskedAsIn(told, objective)
		}
	}
	it := p.lead.ItemOf()
	switch {
	// The title of adopted work was masked by whoever sent it back.
	case adopted, it != nil && strings.HasPrefix(prompt, strings.TrimSuffix(it.Title, "…")):
		return prompt
	case it != nil:
		return it.Title
	case strings.Contains(prompt, objective):
		return p.lead.Name + ": " + prompt
	}
	// A blueprint's prompts are the same in every flow, so the objective comes before any cut.
	return p.lead.Name + " (" + plan.Title(objective) + "): " + prompt
}

func wasToldAll(a *fold.Attempt) bool {
	r := contracts.Value(a.Result)
	return r.Launched && !a.Resumed
}

// toldInSession returns the masked tasks of a run and of those that it resumed.
func toldInSession(store journal.Store, id string) (task string, found bool) {
	for seen := map[string]bool{}; id != "" && !seen[id]; {
		seen[id] = true
		m, err := journal.ReadJSON[contracts.Meta](store.Folder(id).Path(journal.MetaFile))
		if err != nil {
			break
		}
		task, found, id = m.Task+"\n"+task, true, contracts.Value(m.ParentRunID)
	}
	return task, found
}

// maskedAsIn masks the words of text that a run's masked task lacks. A plan is stored as it was
// written, and this process may not know the run's secrets: it may be a `discard` in another shell.
func maskedAsIn(task, text string) string {
	const enough = 500 // An entry has room for no more words.
	words := strings.Fields(text)
	words = words[:min(len(words), enough)]
	for i, word := range words {
		if !strings.Contains(task, word) {
			words[i] = logs.Mask
		}
	}
	return strings.Join(words, " ")
}
