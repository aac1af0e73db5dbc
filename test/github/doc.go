// Package github tests issues and pull requests with the real gh, against the hub. Start it with test/github/run.
package github
