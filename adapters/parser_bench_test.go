package adapters

import (
	"bytes"
	"strings"
	"testing"
)

// BenchmarkParser replays the middle of a recorded run: messages, tool calls and
// their results. "large" makes the tools' texts 64 KB.
func BenchmarkParser(b *testing.B) {
	code := []byte(strings.Repeat(`\tif err := run(\"step\", n); err != nil { return err }\n`, 1200))
	for _, h := range All() {
		source := h
		if h.Binary == "" {
			source = Agents()[0]
		}
		lines := loadRecording(b, source, "write").lines
		lines = lines[1 : len(lines)-1]
		var large [][]byte
		for _, line := range lines {
			large = append(large, bytes.ReplaceAll(line, []byte("echo two"), code))
		}
		b.Run(h.Name+"/typical", func(b *testing.B) { benchmarkLines(b, h, lines) })
		b.Run(h.Name+"/large", func(b *testing.B) { benchmarkLines(b, h, large) })
	}
}

func benchmarkLines(b *testing.B, h *Harness, lines [][]byte) {
	b.SetBytes(int64(len(bytes.Join(lines, []byte("\n")))))
	b.ReportAllocs()
	p := h.NewParser()
	for b.Loop() {
		for _, line := range lines {
			p.Line(line)
		}
	}
}
