package status

import (
	"testing"

	"delegate/contracts"
)

type proofEnding struct {
	facts *Facts
	want  contracts.Primary
}

func proofEndings() []proofEnding {
	after := func(checks string, allow bool, entries ...contracts.Entry) *Facts {
		f := story{harness: "exec", launch: "seen through", exit: "0", stream: "cut", git: "still", checks: checks}.facts()
		f.Meta.AllowTestChanges = &allow
		f.Add(contracts.Entry{Step: contracts.ProofDue})
		for _, e := range entries {
			f.Add(e)
		}
		return f
	}
	proved := func(p contracts.Proof) contracts.Entry { return contracts.Entry{Step: contracts.Proved, Proof: &p} }
	protected := contracts.Entry{Step: contracts.Described, Description: &contracts.Description{Protected: []string{"go.sum"}}}
	weakened := contracts.Proof{OriginalFailure: new("`make` exited 2")}
	hollow := contracts.Proof{OriginalFailure: weakened.OriginalFailure, TestsNotRun: new("it ran 0 of 2")}
	return []proofEnding{
		{after("passed", false, proved(contracts.Proof{})), contracts.ByExitCode},
		{after("passed", false), contracts.BySupervisorLost},
		{after("failed", false), contracts.ByVerifyFailed},
		{after("passed", false, proved(weakened)), contracts.ByOriginalTests},
		{after("passed", true, proved(weakened)), contracts.ByExitCode},
		{after("passed", true, proved(hollow)), contracts.ByTestsNotRun},
		{after("passed", false, proved(hollow)), contracts.ByTestsNotRun},
		{after("passed", false, protected, proved(weakened)), contracts.ByProtectedPath},
	}
}

func TestRulesOfProof(t *testing.T) {
	for i, ending := range proofEndings() {
		if got := Decide(ending.facts).Primary; got != ending.want {
			t.Errorf("%d: got %s, want %s", i, got, ending.want)
		}
	}
}
