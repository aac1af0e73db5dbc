package kube

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
)

// complaint is a failure of kubectl. It wraps the error for the user, which has the remedy.
type complaint struct {
	error
	said string
}

func (c *complaint) Unwrap() error { return c.error }

// saidBy returns kubectl's own words, if err has any.
func saidBy(err error) string {
	if c, ok := errors.AsType[*complaint](err); ok {
		return c.said
	}
	return ""
}

// said is the end of stderr, without the log lines and warnings that kubectl puts before its error.
func (k *kubectl) said() string {
	text := logs.OwnRedactor().Log(string(k.stderr))
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		logged := len(line) > 6 && strings.Contains("IWE", line[:1]) && strings.Trim(line[1:5], "0123456789") == "" && line[5] == ' '
		return logged || strings.HasPrefix(line, "Warning: ") || strings.TrimSpace(line) == ""
	})
	said := strings.Join(lines[max(0, len(lines)-12):], " ")
	return clause(strings.NewReplacer(`error when creating "STDIN": `, "").Replace(strings.TrimPrefix(said, "error: ")))
}

func clause(text string) string { return strings.TrimSuffix(plaintext.OneLine(text, 700), ".") }

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

const grantRole = "have an administrator bind you to the Role in docs/kubernetes/role.yaml"

func (c *Cluster) complaint(said string) error {
	var err error
	switch k := c.entry; {
	case hasAny(said, "current-context", "cannot locate context", "context was not found") ||
		strings.HasPrefix(said, "context ") && strings.HasSuffix(said, "does not exist"):
		err = c.noContext()
	case hasAny(said, "error loading config file", "Error in configuration", "invalid configuration"):
		err = contracts.Refusef("%s: kubectl cannot use its config (%s); mend that, or set KUBECONFIG", c.Name, said)
	case hasAny(said, "must be logged in", "(Unauthorized)", "provide credentials", "getting credentials", "expired certificate"):
		// A run goes on meanwhile, and a new login mends it.
		err = c.unreachable(fmt.Sprintf("the login of the context %q has expired or is not accepted (%s); log in to the cluster again",
			k.Context, said))
	case hasAny(said, `namespaces "`+k.Namespace+`" not found`):
		err = contracts.Refusef("%s: the context %q has no namespace %q; create it with `%s`, or mend `namespace`",
			c.Name, k.Context, k.Namespace, "kubectl create namespace "+plaintext.ShellWord(k.Namespace))
	case hasAny(said, "forbidden: User "):
		err = contracts.Refusef("%s: a right is missing (%s); %s", c.Name, said, grantRole)
	default:
		err = c.unreachable(cmp.Or(said, "kubectl failed without a word") + "; " + c.tryIt())
	}
	return &complaint{err, said}
}

func (c *Cluster) noContext() error {
	if c.entry.Context == "" {
		return contracts.Refusef("%s: kubectl has no current context; choose one with `kubectl config use-context`, "+
			"or give `context` in the host's entry", c.Name)
	}
	return contracts.Refusef("%s: kubectl has no context %q; see `kubectl config get-contexts`, and check KUBECONFIG", c.Name, c.entry.Context)
}

func (c *Cluster) cannotStart(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return contracts.Refusef("%s: kubectl is not on PATH; install it, and log in to the cluster", c.Name)
	}
	return c.unreachable("kubectl cannot be started: " + clause(err.Error()))
}

func (c *Cluster) tryIt() string {
	return fmt.Sprintf("check that `kubectl --context %s -n %s get pods` works without a prompt",
		plaintext.ShellWord(c.entry.Context), plaintext.ShellWord(c.entry.Namespace))
}
