package kube

import (
	"encoding/json"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal/plaintext"
)

const somePod = `{"kind":"Pod","metadata":{"name":"p","uid":"1","labels":{"delegate/run":"r"},"ownerReferences":[{"uid":"2"}]},` +
	`"status":{"phase":"Failed","reason":"Evicted","conditions":[{"type":"PodScheduled","status":"False","message":"no\nnode"}],` +
	`"containerStatuses":[{"name":"delegate","state":{"waiting":{"reason":"ErrImagePull"},"terminated":{"exitCode":137}}}]}}`

func checkStanding(t *testing.T, s Standing) {
	if s.Phase == "" || strings.Contains(s.Cause, "\n") || plaintext.Printable(s.Cause) != s.Cause {
		t.Fatalf("%+q", []string{string(s.Phase), s.Cause})
	}
}

func FuzzListing(f *testing.F) {
	f.Add(`{"items":[`+somePod+`]}`, "")
	f.Add(`{"items":[{"kind":"Job","status":{"conditions":[{"type":"Failed","status":"True","reason":"DeadlineExceeded"}]}}]}`, "")
	f.Add(`{"items":[null]}`, "")
	f.Add(`{"items":[{"kind":"Job"}]}`, "exceeded quota: q, requested: cpu=4, limited: cpu=500m")
	f.Fuzz(func(t *testing.T, printed, warning string) {
		_ = decodeEach(strings.NewReader(printed), func(found list[*resource]) {
			for _, seen := range observations(found.Items) {
				seen.warning = clause(warning)
				checkStanding(t, seen.standing())
				seen.silent()
			}
		})
	})
}

func FuzzWatchStream(f *testing.F) {
	f.Add(`{"type":"ADDED","object":` + somePod + "}\n" + `{"type":"DELETED","object":` + somePod + `}{"type":"ERROR"}{`)
	f.Fuzz(func(t *testing.T, stream string) {
		w, listener := &watch{runs: map[string]*followed{}}, make(chan Standing, 1)
		w.follow("r").listeners[listener] = ""
		_ = decodeEach(strings.NewReader(stream), func(e podEvent) {
			if w.hear(e); len(listener) > 0 {
				checkStanding(t, <-listener)
			}
		})
		if w.runs["r"] == nil {
			t.Fatal("a run that is followed was forgotten")
		}
	})
}

func FuzzComplaint(f *testing.F) {
	f.Add("E0101 1 log\nWarning: old\nerror: exceeded quota: q, requested: cpu=4,memory=1Gi, used: cpu=1, limited: cpu=500m")
	f.Add(`The Job "a" is invalid: spec.template: Required value`)
	f.Fuzz(func(t *testing.T, stderr string) {
		said := (&kubectl{stderr: plaintext.Tail(stderr)}).said()
		text := new(Cluster).complaint(said).Error() + rejection(said)
		if strings.Contains(text, "\n") || plaintext.Printable(text) != text {
			t.Fatalf("the user is told %q", text)
		}
		if aboveQuota(said) && !strings.Contains(said, "limited: ") {
			t.Fatal("it is above a quota that has no limit")
		}
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add(`{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"delegate","env":[{"name":"A"}]}],"volumes":[{"name":"v"}]}}`)
	f.Add(`{"spec":{"restartPolicy":null,"tolerations":[1],"containers":[{"name":"delegate","volumeMounts":[{"mountPath":"/x"}]}]}}`)
	f.Fuzz(func(t *testing.T, template string) {
		c := &Cluster{entry: host.Kubernetes{Image: "i", Template: json.RawMessage(template)}}
		pod := c.basePod("r", claim{})
		merged, err := c.patched(pod)
		if err != nil {
			if !contracts.Is[contracts.BadInput](err) {
				t.Fatal(err)
			}
			return
		}
		var got podTemplate
		if err := json.Unmarshal(merged, &got); err != nil || intact(pod, got) != nil {
			t.Fatalf("%s: %v", merged, err)
		}
	})
}
