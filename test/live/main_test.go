//go:build live

package live

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"delegate/adapters"
	world "delegate/test/rig"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == mcpServerArg {
		serveMCP(os.Args[2])
		return
	}
	if err := checkIsolation(); err != nil {
		fmt.Fprintf(os.Stderr, "%v; start the live tests with test/live/run\n", err)
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// checkIsolation makes sure that no CLI can reach a real provider.
func checkIsolation() error {
	if err := world.CheckLoopbackOnly(); err != nil {
		return err
	}
	if os.Getenv("LIVE_WORK") == "" || os.Getenv("LIVE_CLIS") == "" {
		return errors.New("LIVE_WORK or LIVE_CLIS is not set")
	}
	return nil
}

// selectedCLIs leaves out those that are driven only over ACP.
func selectedCLIs() []string {
	return slices.DeleteFunc(strings.Fields(os.Getenv("LIVE_CLIS")), func(cli string) bool { return adapters.Named(cli).HasBridge })
}

// eachCLI runs a test on every selected CLI, each with a rig of its own.
func eachCLI(t *testing.T, test func(r *rig, cli string)) {
	t.Parallel()
	for _, cli := range selectedCLIs() {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, cli), cli)
		})
	}
}

func skipUnlessSelected(t *testing.T, cli string) {
	if !slices.Contains(strings.Fields(os.Getenv("LIVE_CLIS")), cli) {
		t.Skipf("%s is not in LIVE_CLIS", cli)
	}
}
