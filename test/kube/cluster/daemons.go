//go:build kube && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// daemons are Kubernetes. Nothing stops them but the end of their namespace.
type daemons struct {
	node
	names map[int]string
}

func (d *daemons) startAll() error {
	certificate, key, admin := d.path(certificateFile), d.path(keyFile), d.path("config/admin.yaml")
	const etcd, peer = "http://127.0.0.1:2379", "http://127.0.0.1:2380"
	return inOrder(
		d.start("etcd", "--data-dir="+d.path("etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
			"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer),
		d.start("kube-apiserver", "--etcd-servers="+etcd, "--bind-address="+nodeAddress, "--advertise-address="+nodeAddress,
			"--endpoint-reconciler-type=none", "--service-cluster-ip-range=172.30.0.0/24",
			"--authorization-mode=RBAC", "--client-ca-file="+certificate, "--tls-cert-file="+certificate, "--tls-private-key-file="+key,
			"--service-account-issuer=https://"+nodeAddress, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
			"--kubelet-preferred-address-types=InternalIP", "--kubelet-client-certificate="+certificate, "--kubelet-client-key="+key),
		d.start("containerd", "--config="+d.path("config/containerd.toml")),
		d.await("ctr", "version"),
		d.importImages,
		d.await("kubectl", "get", "--raw=/readyz"),
		d.start("kube-controller-manager", "--kubeconfig="+admin, "--secure-port=0", "--leader-elect=false",
			"--root-ca-file="+certificate, "--service-account-private-key-file="+key, "--flex-volume-plugin-dir="+d.path("plugins"),
			"--pvclaimbinder-sync-period=1s"),
		d.start("kube-scheduler", "--kubeconfig="+admin, "--secure-port=0", "--leader-elect=false"),
		d.start("kubelet", "--kubeconfig="+admin, "--config="+d.path("config/kubelet.yaml"), "--node-ip="+nodeAddress),
		d.await("kubectl", "get", "serviceaccount/default"),
		d.await("kubectl", "wait", "--for=condition=Ready", "--timeout=0", "node/"+nodeName),
	)
}

func (d *daemons) start(name string, args ...string) func() error {
	return func() error {
		if err := os.MkdirAll(d.path("logs"), 0o755); err != nil {
			return err
		}
		log, err := os.Create(d.path("logs", name))
		if err != nil {
			return err
		}
		defer log.Close()
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = string(d.node), log, log
		if err := cmd.Start(); err != nil {
			return err
		}
		d.names[cmd.Process.Pid] = name
		return nil
	}
}

// await repeats a command until it succeeds.
func (d *daemons) await(program string, args ...string) func() error {
	return func() error {
		for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
			_, err := output("", program, args...)
			if err == nil || time.Now().After(deadline) {
				return err
			}
			for pid := range d.names {
				if gone, _ := syscall.Wait4(pid, nil, syscall.WNOHANG, nil); gone == pid {
					return d.ended(pid)
				}
			}
		}
	}
}

func (d *daemons) ended(pid int) error {
	log, _ := os.ReadFile(d.path("logs", d.names[pid]))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%s has ended:\n%s", d.names[pid], strings.Join(lines[max(0, len(lines)-10):], "\n"))
}
