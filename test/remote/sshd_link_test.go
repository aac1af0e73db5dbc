//go:build sshd

package remote

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
)

// link is an sshd of the test's own, behind a relay that can fail as networks do.
type link struct {
	lab        *lab
	knownHosts string

	mu sync.Mutex // guards the rest
	// refusing drops new connections, and frozen passes nothing and closes nothing.
	refusing, frozen bool
	// budget, for each direction, is how many more bytes pass before the link goes down; -1 is no limit.
	budget, passed [2]int
	accepted       int
	open           []net.Conn
}

const (
	toHost = iota
	toHome
)

func connect(l *lab, login string) *link {
	k := &link{lab: l, knownHosts: l.onHost("known_hosts"), budget: [2]int{-1, -1}}
	me, err := user.Current()
	if err == nil && me.Uid == "0" {
		err = os.MkdirAll("/run/sshd", 0o755) // It is compiled in, and the service makes it at boot.
	}
	if err != nil {
		l.T.Fatal(err)
	}
	l.Write(k.knownHosts, "build "+k.newKey("host_key"))
	l.Write(l.onHost("authorized_keys"), k.newKey("user_key"))
	l.Write(l.onHost("banner"), "Authorised use only.\n")
	relay := k.listen()
	go k.relay(relay, k.startSSHD(login))
	// What a user may have for a shell there must not get in the way.
	config := l.Write(l.onHost("ssh_config"), fmt.Sprintf(`Host build
	HostName 127.0.0.1
	Port %d
	User %s
	HostKeyAlias build
	IdentityFile %s
	IdentitiesOnly yes
	IdentityAgent none
	UserKnownHostsFile %s
	GlobalKnownHostsFile /dev/null
	KexAlgorithms curve25519-sha256
	RequestTTY force
	RemoteCommand tmux attach
`, relay.Addr().(*net.TCPAddr).Port, me.Username, l.onHost("user_key"), k.knownHosts))
	l.Setenv("DELEGATE_SSH", "ssh -F '"+config+"'")
	return k
}

func (k *link) newKey(name string) (public string) {
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", k.lab.onHost(name)).CombinedOutput(); err != nil {
		k.lab.T.Fatalf("ssh-keygen: %v\n%s", err, out)
	}
	return k.lab.Read(k.lab.onHost(name + ".pub"))
}

func (k *link) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		k.lab.T.Fatal(err)
	}
	k.lab.T.Cleanup(func() { listener.Close() })
	return listener
}

// startSSHD tries again if another test takes the free port first.
func (k *link) startSSHD(login string) (address string) {
	l := k.lab
	for try := range 5 {
		free := k.listen()
		address = free.Addr().String()
		free.Close()
		config := l.Write(l.onHost("sshd_config"), strings.NewReplacer("ROOT", l.host.Root).Replace(`ListenAddress `+address+`
HostKey ROOT/host_key
AuthorizedKeysFile ROOT/authorized_keys
Banner ROOT/banner
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
AllowTcpForwarding local
PermitOpen 127.0.0.1:*
MaxStartups 100
AcceptEnv *
SetEnv HOME=`+l.host.Home+`
ForceCommand exec `+login+"\n"))
		log := l.Write(filepath.Join(l.host.Root, fmt.Sprint("sshd.log.", try)), "")
		sshd := exec.Command("/usr/sbin/sshd", "-D", "-f", config, "-E", log)
		sshd.Env = []string{"PATH=/usr/bin:/bin"}
		if err := sshd.Start(); err != nil {
			l.T.Fatalf("%v; install openssh-server", err)
		}
		l.T.Cleanup(func() {
			k.down()
			_ = sshd.Process.Kill() // It may have failed to start.
			if _ = sshd.Wait(); l.T.Failed() {
				l.T.Log("sshd's log:\n" + l.Read(log))
			}
		})
		l.Until("sshd has spoken", func() bool { return strings.HasSuffix(l.Read(log), "\n") })
		if strings.Contains(l.Read(log), "Server listening") {
			return address
		}
		l.T.Log(l.Read(log))
	}
	l.T.Fatal("sshd does not start")
	return ""
}

func (k *link) relay(listener net.Listener, address string) {
	for {
		home, err := listener.Accept()
		if err != nil {
			return
		}
		k.mu.Lock()
		if k.accepted++; k.refusing {
			home.Close()
		} else if host, err := net.Dial("tcp", address); err != nil {
			home.Close()
		} else {
			k.open = append(k.open, home, host)
			go k.pass(host, home, toHost)
			go k.pass(home, host, toHome)
		}
		k.mu.Unlock()
	}
}

func (k *link) pass(to, from net.Conn, direction int) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		k.mu.Lock()
		frozen, spent := k.frozen, k.budget[direction] >= 0 && k.budget[direction] < n
		if k.passed[direction] += n; k.budget[direction] >= 0 && !spent {
			k.budget[direction] -= n
		}
		k.mu.Unlock()
		if spent {
			k.down()
		}
		if frozen {
			return
		} else if _, failed := to.Write(buf[:n]); err != nil || failed != nil {
			to.Close()
			return
		}
	}
}

func (k *link) set(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// cut ends the connections that there are.
func (k *link) cut() {
	k.set(func() {
		for _, c := range k.open {
			c.Close()
		}
		k.open = nil
	})
}

func (k *link) down() {
	k.set(func() { k.refusing = true })
	k.cut()
}

func (k *link) up() {
	k.set(func() { k.refusing, k.frozen, k.budget = false, false, [2]int{-1, -1} })
}

func (k *link) freeze() { k.set(func() { k.frozen = true }) }

func (k *link) downAfter(direction, bytes int) { k.set(func() { k.budget[direction] = bytes }) }

func (k *link) bytes(direction int) (n int) {
	k.set(func() { n = k.passed[direction] })
	return n
}

func (k *link) connections() (n int) {
	k.set(func() { n = k.accepted })
	return n
}
