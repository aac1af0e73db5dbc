// Package wine has the scripts that test the Windows build under Wine, and the test of the real Claude Code there.
package wine
