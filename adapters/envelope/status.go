package envelope

import (
	"strings"
	"unicode"

	"delegate/contracts"
)

// statusWords are the only words that give a status.
var statusWords = map[string]contracts.Status{
	"successful": contracts.Successful,
	"success":    contracts.Successful,
	"succeeded":  contracts.Successful,
	"failed":     contracts.Failed,
	"failure":    contracts.Failed,
	"abandoned":  contracts.Abandoned,
}

// readStatus splits "failed (tests red)". A success takes no remark, since one
// could take it back. With no status, the remark is the whole text.
func readStatus(text string) (status contracts.Status, remark string) {
	const decoration = " \t*_`\"'.,✅"
	bare := strings.Trim(text, decoration)
	after := strings.TrimLeftFunc(bare, unicode.IsLetter)
	status = statusWords[strings.ToLower(strings.TrimSuffix(bare, after))]
	if status == "" || status == contracts.Successful && after != "" {
		return "", strings.TrimSpace(text)
	}
	remark = strings.TrimLeft(after, decoration+";:-–—")
	if inner, bracketed := strings.CutPrefix(remark, "("); bracketed {
		remark = strings.TrimSuffix(inner, ")")
	}
	return status, remark
}

// restatesStatus tells a second status line from a part of a summary, such as
// "status: 404" or "- Status: open".
func restatesStatus(line, value string) bool {
	status, _ := readStatus(value)
	return status != "" || strings.HasPrefix(line, "status:") && strings.IndexFunc(value, unicode.IsLetter) == 0
}
