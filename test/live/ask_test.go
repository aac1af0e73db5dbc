//go:build live

package live

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/test/mock"
)

// askAsTaught runs `ask` by the path that the envelope gives.
func askAsTaught(request mock.Request) mock.Step {
	for _, text := range request.Strings() {
		if before, _, found := strings.Cut(text, " ask --question "); found {
			binary := before[strings.LastIndexAny(before, " `")+1:]
			return mock.Shell(binary + ` ask --question "Which colour is the lamp?" > answer.json; cat answer.json`)
		}
	}
	return mock.Report("failed", "The envelope does not teach asking.", "none")
}

func TestAskingThroughTheShell(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		// The binary must be found without PATH.
		r.env["PATH"] = strings.SplitN(r.env["PATH"], ":", 2)[1]
		for _, flags := range [][]string{nil, {"--confine"}} {
			const answer = "Vermilion, like the buoy."
			flow := gjson.Get(r.delegate("flow", "new", "--objective", "Paint the lamp.", "-H", cli), "flow_id").Str
			r.delegate("task", "add", flow, "paint", "--prompt", "Ask for the colour.")
			script := r.model.Script(mock.Decide(askAsTaught),
				mock.Say("<<<DELEGATION_OUTPUT>>>\n{\"passed\": true}\n<<<END_DELEGATION_OUTPUT>>>\n"+mock.Block("successful", "Asked.", "answer.json")))
			id := r.start(append([]string{"--flow", flow, "--task-id", "paint"}, flags...)...)

			mail := gjson.Parse(r.delegate("inbox", flow, "--wait", "180"))
			if mail.Get("messages.0.type").Str != contracts.MailQuestion || mail.Get("messages.0.body").Str != "Which colour is the lamp?" {
				r.collect(id)
				r.Fatalf("%s: want the question, got %s", flags, mail)
			}
			r.delegate("reply", mail.Get("messages.0.id").Str, "--body", answer)
			mail = gjson.Parse(r.delegate("inbox", flow, "--ack", mail.Get("delivery_id").Str, "--wait", "180"))
			r.wantSuccess(r.collect(id), script)
			if !script.Saw(answer) {
				r.Errorf("%s: the model was not shown the answer", flags)
			}
			if done := mail.Get("messages.0"); done.Get("outcome").Str != "succeeded" || done.Get("paths|@ugly").Raw != `["answer.json"]` {
				r.Errorf("%s: want one worker_done with the measured path, got %s", flags, mail)
			}
			r.delegate("flow", "close", flow)
		}
	})
}
