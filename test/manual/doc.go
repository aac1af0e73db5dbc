// Package manual holds the README, the docs and the contracts' pages to the binary.
package manual
