//go:build unix

package gate

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Order is what a gate turns into.
type Order struct {
	Dir, Path           string
	Argv, Env, Writable []string
}

// The descriptors on which the order comes, and on which a gate says why it could not obey. An exec closes both.
const orderFD, failureFD = 3, 4

func init() {
	if len(os.Args) == 2 && os.Args[1] == Command {
		Run(nil)
	}
}

func spawned() bool {
	var info syscall.Stat_t
	return syscall.Fstat(failureFD, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFIFO
}

// Run obeys the order, under confine if that is set. It returns only to a process that no launcher started.
func Run(confine func(writable []string) error) {
	if !spawned() {
		return
	}
	syscall.CloseOnExec(orderFD)
	syscall.CloseOnExec(failureFD)
	data, _ := io.ReadAll(os.NewFile(orderFD, "order"))
	o, err := Decode(data)
	if err == nil {
		err = os.Chdir(o.Dir)
	}
	if err == nil && confine != nil {
		err = confine(o.Writable)
	}
	if err == nil {
		err = o.exec()
	}
	// Not to stderr, which is the command's log.
	_, _ = os.NewFile(failureFD, "failure").WriteString(err.Error())
	os.Exit(0)
}

func (o Order) exec() error {
	err := syscall.Exec(o.Path, o.Argv, o.Env)
	hint := map[error]string{syscall.ENOEXEC: " (a script needs a #! line)", syscall.ENOENT: " (the file, or the interpreter in its #! line)"}
	return errors.New(o.Path + ": " + err.Error() + hint[err])
}

// Encode gives each list as its length and its words, each ended by a NUL. No word may hold one.
func (o Order) Encode() (data []byte) {
	for _, list := range [][]string{{o.Dir, o.Path}, o.Argv, o.Env, o.Writable} {
		for _, word := range append([]string{strconv.Itoa(len(list))}, list...) {
			data = append(append(data, word...), 0)
		}
	}
	return data
}

// Decode refuses an order that was cut short, as by its sender's death.
func Decode(data []byte) (Order, error) {
	text, ended := strings.CutSuffix(string(data), "\x00")
	words := strings.Split(text, "\x00")
	var lists [][]string
	for len(words) > 0 {
		n, err := strconv.Atoi(words[0])
		if err != nil || n < 0 || n >= len(words) {
			break
		}
		lists, words = append(lists, words[1:n+1]), words[n+1:]
	}
	if !ended || len(words) > 0 || len(lists) != 4 || len(lists[0]) != 2 {
		return Order{}, errors.New("the order did not arrive whole")
	}
	return Order{Dir: lists[0][0], Path: lists[0][1], Argv: lists[1], Env: lists[2], Writable: lists[3]}, nil
}
