package rig

import (
	"fmt"
	"net"
)

// CheckLoopbackOnly makes sure that no program can reach a real service.
func CheckLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the network interface %s is up", i.Name)
		}
	}
	return nil
}
