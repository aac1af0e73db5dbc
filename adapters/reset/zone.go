package reset

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/journal/environ"
)

const systemZone = "/etc/localtime"

// Zone names the time zone of a process with this environment, in a form that
// means the same to a process with any other.
func Zone(env []string) string {
	for _, pair := range slices.Backward(env) {
		if name, zone := environ.Split(pair); environ.Named(name, "TZ") && zone != "" {
			return strings.TrimPrefix(zone, ":")
		}
	}
	target, _ := os.Readlink(systemZone)
	if _, name, found := strings.Cut(target, "zoneinfo/"); found {
		return name
	}
	return systemZone
}

// load takes what TZ may hold: a name, a file, or a POSIX rule such as "JST-9".
func load(zone string) (*time.Location, error) {
	if zone == "" {
		zone = systemZone
	}
	if filepath.IsAbs(zone) {
		return loadFile(zone)
	}
	place, err := time.LoadLocation(zone)
	if err == nil {
		return place, nil
	}
	// Go reads a rule only as the footer of a zone file, so here is one with no transitions.
	const (
		header = "TZif2" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		counts = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x02"
		block  = header + counts + "\x00\x00\x00\x00\x00\x00" + "?\x00"
	)
	place, ruleErr := time.LoadLocationFromTZData(zone, []byte(block+block+"\n"+zone+"\n"))
	if ruleErr != nil {
		return nil, ruleErr
	}
	if name, _ := time.Unix(0, 0).In(place).Zone(); name == "?" {
		return nil, err
	}
	return place, nil
}

func loadFile(path string) (*time.Location, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && path == systemZone {
		return time.UTC, nil
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil, errors.New("no zone file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(path, data)
}
