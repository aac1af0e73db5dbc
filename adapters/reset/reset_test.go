package reset

import (
	"testing"
	"time"
)

func TestFind(t *testing.T) {
	const eve, berlin = "2026-12-31T22:30:00Z", "Europe/Berlin"
	for _, c := range []struct{ text, said, zone, want string }{
		{"or try again at 11:44 PM.", eve, berlin, "2026-12-31T22:45:00Z"},
		{"or try again at 12:10\u202fAM.", eve, berlin, "2026-12-31T23:11:00Z"},
		{"or try again at 12:10 PM.", eve, "Pacific/Kiritimati", "2026-12-31T22:11:00Z"},
		{"or try again at 11:59 PM.", "2026-12-31T23:00:01Z", berlin, "2026-12-31T23:00:00Z"},
		{"or try again at Jan 2nd, 2027 5:34 PM.", eve, "Asia/Kathmandu", "2027-01-02T11:50:00Z"},
		{"or try again at 9:00 AM.", eve, "JST-9", "2027-01-01T00:01:00Z"},
		{"or try again at 9:00 AM.", "2027-07-01T05:00:00Z", "CET-1CEST,M3.5.0,M10.5.0/3", "2027-07-01T07:01:00Z"},
		{"or try again at 1:30 AM.", "2026-11-01T04:30:00Z", "America/New_York", "2026-11-01T06:31:00Z"},
		{"or try again at 9:00 AM.", "2027-03-27T20:00:00Z", berlin, "2027-03-28T07:01:00Z"},
		{"resets 8am (America/Los_Angeles)", eve, berlin, "2027-01-01T16:01:00Z"},
		{"resets Jan 3, 5:33pm (Europe/Berlin)", eve, "UTC", "2027-01-03T16:34:00Z"},
		{"resets Jan 3 at 5pm", eve, "UTC", "2027-01-03T17:01:00Z"},
		{"to reset on January 1, 2027 at 4:47 PM or switch", eve, "UTC", "2027-01-01T16:48:00Z"},
		{"You will regain access on 2027-02-01 at 00:00 UTC.", eve, berlin, "2027-02-01T00:00:00Z"},
		{"resets at 2027-01-01T08:00:00+08:00", eve, berlin, "2027-01-01T00:00:00Z"},
		{"to reset in 2 hours or switch", eve, berlin, "2027-01-01T00:30:00Z"},
		{"to reset in under a minute.", eve, berlin, "2026-12-31T22:31:00Z"},
		{"will reset after 2h3m4s.", eve, berlin, "2027-01-01T00:33:04Z"},
		{"Try again in ~120 min.", eve, berlin, "2027-01-01T00:30:00Z"},
		{"Resets in 2hr 5min.", eve, berlin, "2027-01-01T00:35:00Z"},
		{"try again in 1 day, 2 hours and 3 minutes", eve, berlin, "2027-01-02T00:33:00Z"},
		{"try again in 500ms", eve, berlin, "2026-12-31T22:30:00.5Z"},
		{`{"resets_at": 1798761600}`, eve, berlin, "2027-01-01T00:00:00Z"},
		{`{"resets_in_seconds":60}`, eve, berlin, "2026-12-31T22:31:00Z"},

		{"try again in a moment", eve, berlin, ""},
		{"try again in 2 months", eve, berlin, ""},
		{"retry 2 of 10 after HTTP 429", eve, berlin, ""},
		{"will reset at 2027-01-01 08:00:00", eve, berlin, ""},
		{"resets 8am (Mars/Olympus)", eve, berlin, ""},
		{"resets Feb 30, 8am", eve, berlin, ""},
		{"resets 13:00pm", eve, berlin, ""},
		{"resets in 99999999999999999999 days", eve, berlin, ""},
		{`{"resets_at":9999999999}`, eve, berlin, ""},
	} {
		said, _ := time.Parse(time.RFC3339, c.said)
		want, _ := time.Parse(time.RFC3339, c.want)
		if got := Find(c.text, said, c.zone); !got.Equal(want) {
			t.Errorf("%q in %s gives %v, want %v", c.text, c.zone, got.UTC(), want)
		}
	}
}
