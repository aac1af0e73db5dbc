// Package live tests the built binary with the real agent CLIs and a scripted
// model server. Start it with test/live/run, which installs the CLIs and cuts
// the tests off from the network.
package live
