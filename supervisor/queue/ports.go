package queue

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// A run's ports come from below the range that systems give to outgoing connections.
const (
	firstPort   = 12000
	portStride  = 20
	portBlocks  = 1000
	portsPerRun = 10
)

// ReservePorts returns the first of ten ports, which no other supervisor gets until
// release: those from preferred if it can. The reservation is a UDP socket on the
// port after them, so it holds across users and state folders, and ends with us.
func ReservePorts(preferred int) (first int, release func(), err error) {
	// Whatever listens on a space's old ports is likely what its setup started.
	if preferred != 0 {
		if release, ok := reserve(preferred); ok {
			return preferred, release, nil
		}
	}
	// By chance, so that the ports of an idle space are seldom given away.
	start := rand.IntN(portBlocks)
	for i := range portBlocks {
		first := firstPort + (start+i)%portBlocks*portStride
		release, ok := reserve(first)
		if !ok {
			continue
		}
		if unused(first) {
			return first, release, nil
		}
		release()
	}
	return 0, nil, fmt.Errorf("no %d ports from %d on are free; wait for other runs to end", portsPerRun, firstPort)
}

func reserve(first int) (release func(), ok bool) {
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + portsPerRun})
	if err != nil {
		// Where there is no network, there is nothing to compete for.
		return func() {}, !taken(err)
	}
	return func() { socket.Close() }, true
}

func unused(first int) bool {
	for port := first; port < first+portsPerRun; port++ {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err == nil {
			listener.Close()
		}
		if taken(err) || answers(port) {
			return false
		}
	}
	return true
}
