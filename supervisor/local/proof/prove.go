package proof

import (
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Scratch runs checks away from the run's tree.
type Scratch interface {
	// Check runs the checks on the run's tree with over's versions written on it. name
	// is for the logs. A setup that fails counts as a failure of each check.
	Check(ctx context.Context, name string, over change.Set) ([]contracts.Check, error)
	// Key is equal for two calls of Check that would do the same.
	Key(ctx context.Context, over change.Set) (string, error)
}

// prover runs the checks on no tree twice.
type prover struct {
	*Work
	scratch Scratch
	memory  Memory
	own     []contracts.Check
	// done holds the results by the digest of what was written over the run's tree.
	done map[string][]contracts.Check
	// sound is true once the scratch space is known to be one where the checks can pass.
	sound bool
}

// Prove runs what the run's options ask for. own holds the run's own checks.
func (w *Work) Prove(ctx context.Context, own []contracts.Check, scratch Scratch, memory Memory) contracts.Proof {
	p := &prover{Work: w, scratch: scratch, memory: memory, own: own, done: map[string][]contracts.Check{change.Set{}.Digest(): own}}
	proof := contracts.Proof{Required: contracts.Value(w.meta.Prove)}
	if err := p.fill(ctx, &proof); err != nil {
		return contracts.Proof{Required: proof.Required, NotRun: new(err.Error())}
	}
	return proof
}

func (p *prover) fill(ctx context.Context, proof *contracts.Proof) error {
	// The checks whose counts are those of the original tests.
	original := p.own
	if status.FirstFailed(p.own) == nil && p.needsOriginal() {
		checks, err := p.check(ctx, "original_tests", p.oldTests)
		if err != nil {
			return err
		}
		if original = p.excuse(ctx, checks); status.FirstFailed(original) != nil {
			if err := p.confirm(ctx); err != nil {
				return err
			}
			proof.OriginalFailure = new(describe(*status.FirstFailed(original)))
		}
		if slices.ContainsFunc(original, ran) {
			proof.OriginalTests, proof.Logs.OriginalTests = result(original)
		}
	}
	// A check that hangs would likely hang again.
	if !proof.Required || timedOut(contracts.Value(status.FirstFailed(p.own))) {
		return nil
	}
	before, err := p.before(ctx)
	if err != nil {
		return err
	}
	proof.Before, proof.Logs.Before = result(before)
	if status.FirstFailed(p.own) != nil {
		proof.CheckFault = fault(p.own, before)
		return nil
	}
	proof.TestsNotRun = contracts.OrNull(p.notRun(ctx, before, original))
	if !slices.ContainsFunc(p.tests.Changes, func(c change.File) bool { return c.After.Exists() }) {
		return nil
	}
	alone, err := p.check(ctx, "new_tests_alone", p.oldCode)
	if err == nil && status.FirstFailed(alone) != nil {
		err = p.confirm(ctx)
	}
	proof.NewTestsAlone, proof.Logs.NewTestsAlone = result(alone)
	return err
}

// needsOriginal is false where there was no check to weaken.
func (p *prover) needsOriginal() bool {
	return p.ChangesTests() && slices.Contains(p.side.Unborn, false)
}

// noTestsFound is the exit code of pytest and unittest when they find none.
const noTestsFound = 5

// excuse blanks the checks that had nothing to run before the work.
func (p *prover) excuse(ctx context.Context, checks []contracts.Check) []contracts.Check {
	checks = slices.Clone(checks)
	onlyAdds := p.onlyAdds()
	first := onlyAdds && !p.hadTests(ctx)
	for i, c := range checks {
		// Tests may be where no convention has them, so the runner has the last word.
		none := contracts.Value(c.Tests) == contracts.TestCounts{}
		foundNone := contracts.Value(c.ExitCode) == noTestsFound && c.Tests != nil
		if p.side.Unborn[i] || none && (first || foundNone && onlyAdds) {
			checks[i] = contracts.Check{}
		}
	}
	return checks
}

func ran(c contracts.Check) bool { return c.Command != "" }

func (p *prover) check(ctx context.Context, name string, over change.Set) ([]contracts.Check, error) {
	if checks, found := p.done[over.Digest()]; found {
		return checks, nil
	}
	checks, err := p.scratch.Check(ctx, name, over)
	if err != nil {
		return nil, err
	}
	p.done[over.Digest()] = checks
	p.sound = p.sound || status.FirstFailed(checks) == nil
	return checks, nil
}

// confirm makes sure that a failure is the tree's, and not the scratch space's.
func (p *prover) confirm(ctx context.Context) error {
	if p.sound {
		return nil
	}
	checks, err := p.scratch.Check(ctx, "own_tree", change.Set{})
	if err != nil {
		return err
	}
	if failed := status.FirstFailed(checks); failed != nil {
		return fmt.Errorf("the run's own tree fails in a scratch space too (see %s); name the ignored files that the checks need "+
			"in .worktreeinclude, or make them with --space --setup", failed.Log)
	}
	p.sound = true
	return nil
}

// before checks the tree as it was, unless another run has.
func (p *prover) before(ctx context.Context) ([]contracts.Check, error) {
	over := p.set.Reversed()
	if len(over.Changes) == 0 {
		return p.own, nil
	}
	key, err := p.scratch.Key(ctx, over)
	if err != nil {
		return nil, err
	}
	release, err := p.memory.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer release()
	if checks, sure := p.memory.recall(key); sure || checks != nil && p.mayTakeDoubtful(checks) {
		return checks, nil
	}
	checks, err := p.check(ctx, "before", over)
	// Where the run's own tree fails, nothing can show the scratch space to be sound.
	if err == nil && status.FirstFailed(checks) != nil && status.FirstFailed(p.own) == nil {
		err = p.confirm(ctx)
	}
	if err == nil {
		p.memory.keep(key, checks, p.sound)
	}
	return checks, err
}

// mayTakeDoubtful is true where a result of `before` that may be the scratch space's fault can do no harm:
// the run has failed anyway, and either in the same way or as one more attempt at the same work.
func (p *prover) mayTakeDoubtful(before []contracts.Check) bool {
	return status.FirstFailed(p.own) != nil && (p.meta.ParentRunID != nil || fault(p.own, before) != nil)
}

// notRun says how a check that exited 0 fell short of the tests that it ran before the work.
func (p *prover) notRun(ctx context.Context, before, original []contracts.Check) string {
	// Tests inside a source file cannot be put back, so their number changes with the code.
	mayShrink := contracts.Value(p.meta.AllowTestChanges) &&
		slices.ContainsFunc(p.set.Changes, func(c change.File) bool { return p.side.Inline(string(c.Path)) })
	for i, was := range before {
		command := "`" + plaintext.OneLine(was.Command, 200) + "`"
		counted := ran(original[i]) && original[i].Failure == nil
		switch {
		// Tests that failed on an import gave no count to compare with.
		case was.Failure != nil && counted && p.ranNone(ctx, i, original[i]):
			return command + " exited 0, but ran none of the original tests"
		case was.Tests == nil:
		case p.own[i].Tests == nil || counted && original[i].Tests == nil:
			return command + " exited 0 without the summary of its tests that it gave before the work"
		case counted && !mayShrink && testsRun(original[i]) < testsRun(was):
			return fmt.Sprintf("%s exited 0, but ran %d of the %d original tests", command, testsRun(original[i]), testsRun(was))
		}
	}
	return ""
}

// ranNone reports whether a check gave no count, though its tests are written for a runner that gives one.
func (p *prover) ranNone(ctx context.Context, i int, c contracts.Check) bool {
	if c.Tests == nil {
		return p.side.Summarized[i]
	}
	if *c.Tests != (contracts.TestCounts{}) {
		return false
	}
	var found []git.Name
	dir := p.dir
	for _, repo := range p.meta.Repos() {
		listing, _ := git.In(repo.From(p.root)).Git(ctx, "grep", "-lzF", "node:test", "--", "./"+dir) // It fails if there is none.
		found, dir = append(found, git.NamesAt(git.Name(repo.Prefix), git.SplitNames(listing))...), "."
	}
	return slices.ContainsFunc(found, func(name git.Name) bool {
		_, changed := p.set.Find(name)
		return !changed && p.side.HoldsTests(string(name))
	})
}

func testsRun(c contracts.Check) int { return c.Tests.Passed + c.Tests.Failed }

// result gives the log of the first check that failed, or else of the first.
func result(checks []contracts.Check) (*contracts.TreeResult, *string) {
	if failed := status.FirstFailed(checks); failed != nil {
		return new(contracts.TreeFailed), &failed.Log
	}
	if i := slices.IndexFunc(checks, ran); i >= 0 {
		return new(contracts.TreePassed), &checks[i].Log
	}
	return nil, nil
}

func describe(failed contracts.Check) string {
	return "`" + plaintext.OneLine(failed.Command, 200) + "` " + *failed.Failure
}
