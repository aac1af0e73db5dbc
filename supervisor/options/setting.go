package options

import (
	"os"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
)

// timeSettings are the variables that hold a time, with what a bare number counts.
var timeSettings = map[string]time.Duration{
	"DELEGATE_EXIT_GRACE": time.Second, "DELEGATE_SSH_TIMEOUT": time.Second, "DELEGATE_PRUNE_DAYS": contracts.Day,
}

// Setting reads a numeric variable, which may be unset. A time may have units.
func Setting(name string, fallback, least float64) (float64, error) {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return fallback, nil
	}
	if unit, isTime := timeSettings[name]; isTime {
		n, ok := contracts.ParseTime(text, unit)
		if !ok || n < least {
			return 0, contracts.Refusef("%s is %q; set it to a time of at least %v, such as 90s, 30m or 2h, or unset it",
				name, text, time.Duration(least)*unit)
		}
		return n, nil
	}
	const most = 1e15
	n, err := strconv.ParseFloat(text, 64)
	if valid := err == nil && n >= least && n <= most; !valid {
		return 0, contracts.Refusef("%s is %q; set it to a number of at least %v, or unset it", name, text, least)
	}
	return n, nil
}
