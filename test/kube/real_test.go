//go:build kube && unix

package kube

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/test/rig"
)

const realCluster = true

// realNamespace is in the cluster of test/kube/cluster. Its pod security level is `restricted`, and home is a service
// account that has the shipped Role and nothing else.
type realNamespace struct {
	home *rig.Rig
	name string
}

const account = "laptop"

func newNamespace(home *rig.Rig) namespace {
	// Never the cluster of the user's own kubeconfig.
	if os.Getenv("KUBE_TEST_VOLUMES") == "" || rig.CheckLoopbackOnly() != nil {
		home.T.Fatal("these tests run only in the cluster that `make test-kube` starts")
	}
	n := &realNamespace{home, "test-" + strings.ToLower(rand.Text()[:8])}
	if err := os.Mkdir(n.claimFolder(), 0o755); err != nil {
		home.T.Fatal(err)
	}
	values := map[string]string{"NAME": n.name, "FOLDER": n.claimFolder(), "CLAIM": claimName, "ACCOUNT": account}
	manifest := os.Expand(n.read("testdata/namespace.yaml"), func(name string) string { return values[name] })
	n.feed(manifest+"---\n"+n.read("../../docs/kubernetes/role.yaml"), "create", "--filename=-")
	home.T.Cleanup(n.close)
	n.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "--timeout=60s", "persistentvolumeclaim/"+claimName)

	cluster := gjson.Get(n.kubectl("config", "view", "--output=json"), "clusters.0.cluster").Raw
	home.Write(filepath.Join(home.Home, ".kube/config"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": %q}}],
		"clusters": [{"name": "test", "cluster": %s}], "users": [{"name": "test", "user": {"token": %q}}]}`,
		n.name, cluster, strings.TrimSpace(n.kubectl("create", "token", account))))
	return n
}

func (n *realNamespace) close() {
	if n.home.T.Failed() {
		n.home.T.Log(n.kubectl("get", "jobs,pods,events"))
	}
	n.kubectl("delete", "jobs,pods", "--all", "--grace-period=1", "--wait=false")
}

func (n *realNamespace) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		n.home.T.Fatal(err)
	}
	return string(text)
}

// kubectl acts as the administrator.
func (n *realNamespace) kubectl(args ...string) string {
	n.home.T.Helper()
	return n.feed("", args...)
}

func (n *realNamespace) feed(stdin string, args ...string) string {
	n.home.T.Helper()
	cmd := exec.Command("kubectl", append([]string{"--namespace=" + n.name}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out := n.home.Exec(cmd)
	if out.Code != 0 {
		n.home.T.Fatalf("kubectl %q: %v", args, out)
	}
	return out.Stdout
}

func (n *realNamespace) names(kind string, flags ...string) []string {
	n.home.T.Helper()
	names := strings.Fields(n.kubectl(append([]string{"get", kind, "--output=jsonpath={.items[*].metadata.name}"}, flags...)...))
	slices.Sort(names)
	return names
}

func (n *realNamespace) podOf(run string) string {
	n.home.T.Helper()
	pods := n.names("pods", "--selector=job-name="+run)
	if len(pods) != 1 {
		n.home.T.Fatalf("the pods of %s: %q", run, pods)
	}
	return pods[0]
}

func (n *realNamespace) image() string   { return os.Getenv("KUBE_TEST_IMAGE") }
func (n *realNamespace) scratch() string { return "/tmp" }
func (n *realNamespace) claimFolder() string {
	return filepath.Join(os.Getenv("KUBE_TEST_VOLUMES"), n.name)
}
func (n *realNamespace) jobs() []string { return n.names("jobs") }
func (n *realNamespace) pods() []string { return n.names("pods") }
func (n *realNamespace) objects() string {
	return n.kubectl("get", "jobs,pods,events", "--output=json")
}

func (n *realNamespace) touch(run, name string) {
	n.kubectl("exec", n.podOf(run), "--", "touch", filepath.Join(n.scratch(), name))
}

func (n *realNamespace) limitPods(count int) {
	n.feed(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": %q}, "spec": {"hard": {"pods": "%d"}}}`,
		quotaName, count), "apply", "--filename=-")
	n.kubectl("wait", fmt.Sprint("--for=jsonpath={.status.hard.pods}=", count), "--timeout=60s", "resourcequota/"+quotaName)
}

func (n *realNamespace) putSecret(key, value string) {
	n.kubectl("create", "secret", "generic", secretName, "--from-literal="+key+"="+value)
}

func (n *realNamespace) deny(verb, resource string) {
	var rules []struct {
		APIGroups []string `json:"apiGroups"`
		Resources []string `json:"resources"`
		Verbs     []string `json:"verbs"`
	}
	if err := json.Unmarshal([]byte(n.kubectl("get", "role/delegate", "--output=jsonpath={.rules}")), &rules); err != nil {
		n.home.T.Fatal(err)
	}
	for i, rule := range rules {
		if slices.Contains(rule.Resources, resource) {
			rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(other string) bool { return other == verb })
		}
	}
	left, _ := json.Marshal(rules)
	n.kubectl("patch", "role/delegate", "--type=merge", `--patch={"rules": `+string(left)+"}")
}

func (n *realNamespace) addStrangersJob(name string) {
	n.feed(fmt.Sprintf(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": %q}, "spec": {"suspend": true,
		"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": %q}]}}}}`, name, n.image()),
		"create", "--filename=-")
}

func (n *realNamespace) deletePod(run string, _ homeState) { n.kubectl("delete", "pod", n.podOf(run)) }

func (n *realNamespace) evictPod(run string) {
	pod := n.podOf(run)
	n.feed(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod),
		"create", "--filename=-", "--raw=/api/v1/namespaces/"+n.name+"/pods/"+pod+"/eviction")
	n.kubectl("wait", "--for=delete", "--timeout=120s", "pod/"+pod)
}

func (n *realNamespace) exhaustMemory(run string) { n.touch(run, growSignal) }
