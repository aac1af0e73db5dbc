package engine

import (
	"fmt"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// Waves steps through a plan with made-up results. It returns the tasks that would
// start together, if all took equally long and every gate were answered.
func Waves(meta *contracts.FlowMeta) (waves [][]string) {
	s := New(meta)
	s.Scheduler = &Scheduler{dryRun: true, Installed: func(string) bool { return true }}
	var wave []string
	for n := 0; s.End == nil; n++ {
		e := Next(s, time.Time{}).Entry
		if e == nil {
			if len(wave) > 0 {
				waves = append(waves, slices.Compact(wave))
			}
			wave = nil
			s.passAll()
			continue
		}
		if e.Step == contracts.Dispatched {
			e.Dispatch.RunID = fmt.Sprint(n)
			if e.Task != fold.FinalName {
				wave = append(wave, e.Task)
			}
		}
		s.Apply(*e)
		if e.Step == contracts.ItemEnded {
			s.Apply(contracts.FlowEntry{Step: contracts.ItemReleased, Item: e.Item})
		}
	}
	return waves
}

// passAll answers the open gates, and lets the live attempts succeed.
func (s *State) passAll() {
	for _, g := range s.Gates {
		if g.Open() {
			answer := &contracts.Gate{GateID: g.GateID, Resolution: new("simulated")}
			s.Apply(contracts.FlowEntry{Step: contracts.GateResolved, Gate: answer})
		}
	}
	for _, a := range s.Live() {
		// With no output to select on, the first candidate wins.
		a.Task.Select = ""
		success := &contracts.AttemptResult{Status: contracts.Successful, Measured: true, Output: []byte(`{"findings": []}`)}
		s.Apply(contracts.FlowEntry{Step: contracts.Recorded, RunID: a.RunID, Result: success})
	}
}
