// Package kube tests runs as Kubernetes Jobs. The same scenarios run against the stand-in of test/fakekube
// and, with the tag "kube", against a real cluster: `make test-kube`.
package kube
