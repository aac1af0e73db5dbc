//go:build !linux

package queue

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

// Windows has numbers of its own. It gives the second for a port that Hyper-V, or an exclusive server, has reserved.
const wsaAddressInUse, wsaAccess = syscall.Errno(10048), syscall.Errno(10013)

func taken(err error) bool {
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaAddressInUse) || errors.Is(err, wsaAccess)
}

// answers finds a server on all addresses, beside which macOS and Windows let us bind loopback. To bind all would alert the firewall.
func answers(port int) bool {
	conn, err := net.DialTimeout("tcp4", fmt.Sprint("127.0.0.1:", port), 20*time.Millisecond)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
