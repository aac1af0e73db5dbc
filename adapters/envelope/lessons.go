package envelope

import (
	"strings"

	"delegate/journal/plaintext"
)

// MaxLessons is how many lessons of one piece of work are kept.
const MaxLessons = 3

const (
	maxLesson      = 200
	lessonTemplate = "one short sentence, or none"
	lessonOffer    = " Later agents will read your summary. You may also leave them up to three lessons, each on a lesson " +
		"line of its own and under 200 characters: what you wish you had known about this repository when you began, " +
		"such as a command that works or a trap. Leave out secrets, and what the memory has already."
)

// readLessons takes the lines from the first lesson on. A bullet begins another, and a plain line goes on with the last.
func readLessons(lines []string) (lessons []string) {
	var texts []string
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if text := withoutBullet(line); text != line || len(texts) == 0 {
			texts = append(texts, text)
		} else if last := &texts[len(texts)-1]; len(*last) < 4*maxLesson {
			*last += " " + line
		}
	}
	for _, text := range texts {
		text = plaintext.OneLine(text, maxLesson)
		if lettersOf(text) != "" && !claimsNone(text) && text != lessonTemplate && len(lessons) < MaxLessons {
			lessons = append(lessons, text)
		}
	}
	return lessons
}
