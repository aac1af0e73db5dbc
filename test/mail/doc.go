// Package mail tests a flow's mail on the real binary, where a script cannot:
// under load and random kills, while idle, and as the manual uses it.
package mail
