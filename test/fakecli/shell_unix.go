//go:build unix

package main

const shell = "/bin/sh"
