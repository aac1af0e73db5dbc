package reset

import (
	"strings"
	"testing"
	"time"
)

func FuzzFind(f *testing.F) {
	for _, text := range []string{
		"resets 3pm (Europe/Berlin)", "try again at Feb 3rd, 2026 4:05 AM", "retry in 1 day and 2.5h", `"resets_in_seconds": 90`,
		"limit reached|1770000000", "renews on 2026-02-02T10:00:00.5+01:00",
	} {
		f.Add(text, "JST-9")
	}
	said := time.Date(2026, 2, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text, zone string) {
		if strings.ContainsAny(zone, `/\`) {
			t.Skip("it could name any file")
		}
		at := Find(text, said, zone)
		if !at.IsZero() && at.Sub(said).Abs() > farthest {
			t.Fatalf("it waits until %v", at)
		}
		if wrapped := Find("Error:\n"+strings.ReplaceAll(text, " ", "\n  "), said, zone); !wrapped.Equal(at) {
			t.Fatalf("%v, but %v when its lines are wrapped", at, wrapped)
		}
	})
}
