package wire

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzFrames(f *testing.F) {
	f.Add("Last login: today\nno newline", "a\n"+framePrefix+"{}\n")
	f.Add(framePrefix+`{"body":"a","files":[{"size":9223372036854775807},{"size":1}]}`+"\n", "")
	f.Fuzz(func(t *testing.T, before, body string) {
		stream := bytes.NewBufferString(before)
		if err := Send(NewConn(nil, stream), body); err != nil {
			t.Fatal(err)
		}
		c := NewConn(stream, io.Discard)
		frame, err := Receive[string](c)
		switch {
		case err != nil && !errors.Is(err, ErrGarbled):
			t.Fatal(err)
		case c.unread.N < 0:
			t.Fatalf("its files have %d bytes", c.unread.N)
		case !strings.Contains(before, framePrefix) && utf8.ValidString(body) && (err != nil || frame.Body != body):
			t.Fatalf("after a shell's noise it read %q, %v", frame.Body, err)
		}
	})
}
