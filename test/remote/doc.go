// Package remote tests runs on another host. The host is a second scratch world.
// Plainly built, a script in DELEGATE_SSH leads there. With the tag sshd the same
// tests go through OpenSSH and a relay on loopback, and more of them cut that.
package remote
