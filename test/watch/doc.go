// Package watch tests the dashboard, transcripts and shell completion through the
// real binary, on a pseudo-terminal with an emulated screen.
//
// To redraw the guide's picture: go test ./test/watch -run Picture -update
package watch
