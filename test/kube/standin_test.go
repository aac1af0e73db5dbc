//go:build !kube && unix

package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"delegate/test/fakekube"
	"delegate/test/rig"
)

const realCluster = false

// standin is a namespace of test/fakekube. Its pods share the scratch folder.
type standin struct {
	*fakekube.Cluster
	home   *rig.Rig
	folder string
}

func newNamespace(home *rig.Rig) namespace {
	t := home.T
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in finds a pod's processes in /proc")
	}
	s := &standin{home: home, folder: t.TempDir()}
	// The image has the fake CLI, and of home's variables nothing else but how Go programs run.
	env := slices.DeleteFunc(slices.Clone(home.Env), func(pair string) bool {
		return !strings.HasPrefix(pair, "DELEGATE_BIN_") && !strings.HasPrefix(pair, "GOMAXPROCS=")
	})
	env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 log_path='"+filepath.Join(home.Root, "race-report")+"'")
	var err error
	if s.Cluster, err = fakekube.Start(fakekube.Processes(filepath.Dir(rig.Binary()), env...)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	sep := string(os.PathListSeparator)
	home.Setenv("PATH", s.BinFolder()+sep+filepath.Dir(rig.Binary())+sep+os.Getenv("PATH"))
	home.Setenv("KUBECONFIG", s.Kubeconfig())
	return s
}

func (s *standin) image() string               { return fakekube.Image }
func (s *standin) scratch() string             { return s.folder }
func (s *standin) touch(_, name string)        { s.home.Write(filepath.Join(s.folder, name), "") }
func (s *standin) limitPods(count int)         { s.LimitPods(count) }
func (s *standin) putSecret(key, value string) { s.PutSecret(secretName, key, value) }
func (s *standin) deny(verb, resource string)  { s.Deny(verb, resource) }
func (s *standin) jobs() []string              { return s.Jobs() }
func (s *standin) pods() []string              { return s.Pods() }
func (s *standin) objects() string             { return s.Objects() }
func (s *standin) claimFolder() string         { return s.ClaimFolder() }

func (s *standin) addStrangersJob(name string) {
	s.home.T.Helper()
	manifest := fmt.Sprintf(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": %q}, "spec": {"suspend": true}}`, name)
	if err := s.AddJob(manifest); err != nil {
		s.home.T.Fatal(err)
	}
}

func (s *standin) exhaustMemory(run string) {
	s.home.T.Helper()
	if !s.ExhaustMemory(run) {
		s.home.T.Fatalf("%s has no pod", run)
	}
}

func (s *standin) deletePod(run string, home homeState) { s.endPod(run, home, s.DeletePod) }
func (s *standin) evictPod(run string)                  { s.endPod(run, asleep, s.EvictPod) }

func (s *standin) endPod(run string, home homeState, end func(job string) bool) {
	s.home.T.Helper()
	if !end(run) {
		s.home.T.Fatalf("%s has no pod", run)
	}
	s.home.Until("the pod has gone", func() bool {
		if home == asleep {
			s.EndGrace(run) // Nobody would come for the result that it offers.
		}
		return !slices.ContainsFunc(s.Pods(), func(pod string) bool { return strings.HasPrefix(pod, run+"-") })
	})
}
