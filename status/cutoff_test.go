package status

import (
	"testing"

	"delegate/contracts"
)

func TestAClusterIsBlamedOnlyForWhatItExplains(t *testing.T) {
	const oom, deleted, cancel = contracts.ByOutOfMemory, contracts.ByPodDeleted, contracts.ByRelayAborted
	type stops = []contracts.Primary
	ended := func(exit, stream string) story {
		return story{harness: "claude", launch: "seen through", exit: exit, stream: stream}
	}
	lost := story{harness: "claude", launch: "died before the snapshot", exit: "0", stream: "successful"}
	for _, c := range []struct {
		story story
		stops stops
		want  contracts.Primary
	}{
		{ended("0", "successful"), stops{deleted}, contracts.ByHarnessTelemetry},
		{ended("0", "successful"), stops{oom}, contracts.ByHarnessTelemetry},
		{ended("1", ""), stops{deleted}, contracts.ByExitCode},
		{ended("1", ""), stops{deleted, cancel}, deleted},
		{ended("1", ""), stops{cancel, deleted}, cancel},
		{ended("1", ""), stops{oom}, oom},
		{ended("1", ""), stops{oom, cancel}, cancel},
		{ended("1", "failed"), stops{oom}, contracts.ByExitCode},
		{lost, stops{contracts.ByEvicted}, contracts.ByEvicted},
		{lost, stops{oom}, oom},
	} {
		f := c.story.facts()
		for _, primary := range c.stops {
			f.Add(contracts.Entry{Step: contracts.StopRequested, Primary: primary, Detail: "why"})
		}
		if got := Decide(f); got.Primary != c.want || got.Primary.CutOff() && (got.Status != contracts.Abandoned || got.Reason != "why") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
