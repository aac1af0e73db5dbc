package envelope

import (
	"slices"
	"testing"

	"delegate/contracts"
)

func TestLessons(t *testing.T) {
	const block = "status: successful\nsummary: Done.\nfiles_changed: a.go\n"
	for lines, want := range map[string][]string{
		"lesson: none":                               nil,
		"lesson: " + lessonTemplate:                  nil,
		"lesson: A\nlesson: B\nlesson: C\nlesson: D": {"A", "B", "C"},
		"**Lessons:**\n- A\n  goes on\n2. B":         {"A goes on", "B"},
		"Lesson 1: A\nLesson 2: B":                   {"A", "B"},
		"lessons:\n- Status: 404 means a typo":       {"Status: 404 means a typo"},
	} {
		r := ReadBlockWithLessons(marked(resultMarker, block+lines))
		if !slices.Equal(r.Lessons, want) || r.Status != contracts.Successful || *r.Files != "a.go" {
			t.Errorf("%q gave %+v", lines, r)
		}
	}
	if r := ReadBlockWithLessons(marked(resultMarker, block+"lesson: A\nstatus: failed")); r.Status != contracts.Failed {
		t.Errorf("a lesson hid a failure: %+v", r)
	}
	if r := ReadBlock(marked(resultMarker, "status: failed\nsummary: No.\nLesson: A")); r.Lessons != nil || r.Summary != "No.\nLesson: A" {
		t.Errorf("a lesson that nobody asked for was read: %+v", r)
	}
	if r := ReadBlockWithLessons(Wrap(Brief{Task: "x", Memory: "y"})); r != nil {
		t.Errorf("an echo was read as %+v", r)
	}
}
