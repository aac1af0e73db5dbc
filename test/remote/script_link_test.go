//go:build !sshd

package remote

import (
	"os"
	"path/filepath"
)

// link is a script that stands in for ssh.
type link struct {
	lab  *lab
	flag string
}

func connect(l *lab, login string) *link {
	k := &link{l, filepath.Join(l.Root, "down")}
	l.Setenv("DELEGATE_SSH", l.Script(filepath.Join(l.Root, "transport"), `#!/bin/sh
if [ "$1" != build ] || [ -e '`+k.flag+`' ]; then echo "no route to $1" >&2; exit 255; fi
cd /; exec env -i PATH=/usr/bin:/bin SSH_ORIGINAL_COMMAND="$2" '`+login+"'\n"))
	return k
}

func (k *link) down() { k.lab.Write(k.flag, "") }

func (k *link) up() { os.Remove(k.flag) }
