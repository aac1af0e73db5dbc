//go:build kube && linux

package main

import (
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// nodeAddress is on the loopback interface. Kubernetes does not accept one of 127/8 for a node.
const nodeAddress = "10.213.0.1"

// pluginName is the name under which this program is the cluster's network plugin. containerd asks for it in any case.
const pluginName = "loopback"

// plugin gives a pod its loopback interface, and no other. containerd wants an address for eth0, and is told that one's.
func plugin() (int, error) {
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return 0, err
	}
	switch os.Getenv("CNI_COMMAND") {
	case "VERSION":
		fmt.Println(`{"cniVersion": "0.3.1", "supportedVersions": ["0.3.1"]}`)
	case "ADD":
		pod, err := os.Open(os.Getenv("CNI_NETNS"))
		if err != nil {
			return 0, err
		}
		if err := inOrder(func() error { return unix.Setns(int(pod.Fd()), unix.CLONE_NEWNET) }, raiseLoopback); err != nil {
			return 0, err
		}
		fmt.Printf(`{"cniVersion": "0.3.1", "ips": [{"version": "4", "address": "127.0.0.1/8", "interface": 0}],
			"interfaces": [{"name": %q, "sandbox": %q}]}`, os.Getenv("CNI_IFNAME"), pod.Name())
	}
	return 0, nil
}

func raiseLoopback() error {
	return configure("lo", unix.SIOCSIFFLAGS, func(request *unix.Ifreq) error {
		request.SetUint16(unix.IFF_UP)
		return nil
	})
}

func addNodeAddress() error {
	return configure("lo:node", unix.SIOCSIFADDR, func(request *unix.Ifreq) error {
		return request.SetInet4Addr(net.ParseIP(nodeAddress).To4())
	})
}

func configure(name string, operation uint, fill func(*unix.Ifreq) error) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	if err := fill(request); err != nil {
		return err
	}
	return os.NewSyscallError("configure "+name, unix.IoctlIfreq(socket, operation, request))
}
