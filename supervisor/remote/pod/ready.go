package pod

import (
	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/serve"
	"delegate/supervisor/run"
)

// ready fails, without a word, unless the pod has something for the client. It runs every few
// seconds in every pod, so while a run works it only looks at locks and sizes.
func (s state) ready() error {
	for _, h := range s.homes() {
		for _, id := range h.attended() {
			if hasNews(h.store().Folder(id)) {
				return nil
			}
		}
	}
	return contracts.Rejected("")
}

func hasNews(folder journal.Folder) bool {
	switch {
	case !folder.Has(local.UncollectedFile):
		return false
	case run.Finished(folder) || serve.HasMail(folder):
		return true
	case run.Supervised(folder):
		return false
	}
	// Pid 1 may be unable to recover it, as on a full disk, and the client should learn why.
	r, err := local.Open(folder)
	return err != nil || !r.Look().State.Live()
}
