package status

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"delegate/contracts"
)

// A field that Accept reads and Glance leaves out could have `todo` count a failure as work that went well.
func TestGlanceHasWhatAcceptReads(t *testing.T) {
	source, err := os.ReadFile("accept.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, read := range regexp.MustCompile(`\br\.([A-Z]\w+)`).FindAllStringSubmatch(string(source), -1) {
		field, _ := reflect.TypeFor[contracts.Result]().FieldByName(read[1])
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		// The first only words a no, and the second only turns one into a yes.
		if !glanced(key) && key != "status_provenance" && key != "artifacts" {
			t.Errorf("Accept reads %s, which Glance does not decode", read[1])
		}
	}
}

func TestGlanceLeavesOtherFormatsToDecode(t *testing.T) {
	current := `{"schema":"` + contracts.ResultSchema + `","status":"successful","unclear_status":null,"repository_lost":true}`
	if r := Glance([]byte(current)); r == nil || Accept(r).Code != "repository_lost" {
		t.Errorf("a current result gave %+v", r)
	}
	for _, other := range []string{
		"", "{}", "[1]", `{"status":"successful"}`, strings.Replace(current, `"unclear_status":null,`, "", 1),
		strings.Replace(current, contracts.ResultSchema, "next", 1), strings.Replace(current, "true", `"yes"`, 1),
	} {
		if Glance([]byte(other)) != nil {
			t.Errorf("%q was decoded", other)
		}
	}
}
