package promises

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/test/rig"
)

var update = flag.Bool("update", false, "add what is new in the contract to offered.txt")

func TestMain(m *testing.M) { rig.Main(m) }

// flatten gives each leaf of the contract a line, such as "flags start --sandbox".
func flatten(prefix string, v gjson.Result) (lines []string) {
	if v.Type != gjson.JSON {
		return []string{prefix + v.String()}
	}
	v.ForEach(func(key, value gjson.Result) bool {
		if v.IsArray() {
			lines = append(lines, flatten(prefix, value)...)
		} else {
			lines = append(lines, flatten(prefix+key.Str+" ", value)...)
		}
		return true
	})
	return lines
}

func TestNothingThatWasOfferedDisappears(t *testing.T) {
	text, err := os.ReadFile("offered.txt")
	if err != nil {
		t.Fatal(err)
	}
	offered := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	now := flatten("", gjson.Parse(rig.New(t).Want(0, "contract").Stdout))
	for _, line := range offered {
		if !slices.Contains(now, line) {
			t.Errorf("%q was offered, and is gone", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(offered, now))))
	if *update {
		if err := os.WriteFile("offered.txt", []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if len(all) > len(offered) {
		t.Errorf("the contract offers %d things that offered.txt lacks; run `make schemas`", len(all)-len(offered))
	}
}
