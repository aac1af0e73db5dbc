//go:build kube && linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"embed"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	certificateFile = "certificate.pem"
	keyFile         = "key.pem"
)

//go:embed config
var configs embed.FS

// writeKeys makes the one identity of a cluster that nothing else can reach: it is the authority, each server and the administrator.
func (n node) writeKeys() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	self := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "administrator", Organization: []string{"system:masters"}},
		IPAddresses: []net.IP{net.ParseIP(nodeAddress)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err,
		n.write(certificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		n.write(keyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
}

func (n node) writeConfig() error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	values := map[string]string{
		"STATE": string(n), "ADDRESS": nodeAddress, "CERTIFICATE": n.path(certificateFile), "KEY": n.path(keyFile),
		"PAUSE_IMAGE": pauseImage, "PLUGIN": pluginName, "OPEN_FILES": fmt.Sprint(files.Max),
	}
	entries, _ := configs.ReadDir("config") // They are embedded.
	for _, entry := range entries {
		text, _ := configs.ReadFile("config/" + entry.Name())
		if err := n.write("config/"+entry.Name(), []byte(os.Expand(string(text), func(name string) string { return values[name] }))); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	return errors.Join(err, os.Symlink(self, n.path("config", pluginName)))
}
