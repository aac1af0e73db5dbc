//go:build unix

package fakekube

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A program that imports this package is also its kubectl, through a link of that name. So nothing more is built.
func init() {
	if filepath.Base(os.Args[0]) == "kubectl" {
		os.Exit(client(os.Args[1:]))
	}
}

// The kinds of frame between kubectl and the cluster. An empty frame of stdin is its end.
const (
	argsFrame byte = iota
	stdinFrame
	stdoutFrame
	stderrFrame
	exitFrame
)

// frames writes frames of one kind.
type frames struct {
	to   io.Writer
	kind byte
}

func (f frames) Write(p []byte) (int, error) {
	_, err := f.to.Write(append(binary.BigEndian.AppendUint32([]byte{f.kind}, uint32(len(p))), p...))
	return len(p), err
}

func readFrame(from io.Reader) (kind byte, data []byte, err error) {
	var head [5]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return 0, nil, err
	}
	data = make([]byte, binary.BigEndian.Uint32(head[1:]))
	_, err = io.ReadFull(from, data)
	return head[0], data, err
}

// client only carries bytes. Like the real one, it learns that its reader has gone no sooner than it next writes.
func client(args []string) int {
	conn, err := net.Dial("unix", os.Getenv("KUBECONFIG"))
	if err == nil {
		_, err = frames{conn, argsFrame}.Write([]byte(strings.Join(args, "\x00")))
	}
	if err == nil && (slices.Contains(args, "--stdin") || slices.Contains(args, "--filename=-")) {
		go func() {
			in := frames{conn, stdinFrame}
			_, _ = io.Copy(in, os.Stdin) // The reply tells what came of it.
			_, _ = in.Write(nil)
		}()
	}
	for err == nil {
		var kind byte
		var data []byte
		switch kind, data, err = readFrame(conn); {
		case err != nil:
		case kind == exitFrame:
			return int(data[0])
		case kind == stdoutFrame:
			_, err = os.Stdout.Write(data)
		default:
			_, err = os.Stderr.Write(data)
		}
	}
	fmt.Fprintln(os.Stderr, "Unable to connect to the server:", err)
	return 1
}
