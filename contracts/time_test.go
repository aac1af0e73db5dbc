package contracts

import "testing"

func TestParseTimeInDays(t *testing.T) {
	for text, want := range map[string]float64{"7": 7, "0": 0, " 0.5 ": 0.5, "12h": 0.5, "2160m": 1.5, "86400s": 1, "3d": 3, "2w": 14} {
		if got, ok := ParseTime(text, Day); !ok || got != want {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "d", "-1", "-1h", "-1d", "nan", "inf", "1e10", "soon", "1hd"} {
		if got, ok := ParseTime(text, Day); ok {
			t.Errorf("%q reads as %v", text, got)
		}
	}
}
