package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/run"
)

// How long a probe may be queued: while it is being started, which may pull a large image, and for another cause.
const (
	pullPatience  = 5 * time.Minute
	placePatience = time.Minute
)

// Examine checks an entry step by step, up to the first that fails, whose error it returns. The last steps start
// a pod like a run's. inside is called with it and a home of its own, and it is removed whatever happens.
func Examine(ctx context.Context, name string, k host.Kubernetes, inside func(c *Cluster, pod, home string) error) ([]printed.Finding, error) {
	var found []printed.Finding
	note := func(check, detail string, err error) error {
		if err != nil {
			detail = strings.TrimPrefix(err.Error(), name+": ")
		}
		found = append(found, printed.Finding{Check: check, OK: err == nil, Detail: detail})
		return err
	}
	k, err := Pin(ctx, name, k)
	if note("context", k.Context+", namespace "+k.Namespace, err) != nil {
		return found, err
	}
	c := Open(name, k)
	for _, step := range c.steps() {
		if detail, err := step.check(ctx); note(step.name, detail, err) != nil {
			return found, err
		}
	}
	probe := "doctor-" + journal.RandomHex(6)
	defer c.discard(ctx, probe)
	standing, err := c.startProbe(ctx, probe)
	if err == nil && standing.Phase == Up {
		if err = inside(c, standing.Pod, probe); err != nil {
			// A pid 1 that gives up at once says more than the stream that it broke.
			run.Pause(ctx, 2*pace)
			if after, _ := c.Ask(ctx, Job{RunID: probe}); after.Phase == Refused || after.Phase == Ended {
				standing, err = after, nil
			}
		}
	}
	check := "pod"
	if err == nil && standing.Phase != Up {
		check, err = c.blame(standing)
	}
	if err != nil {
		_ = note(check, "", err)
		return found, err
	}
	_ = note("image", k.Image, nil)
	_ = note("secret", cmp.Or(k.Secret, "none: the CLIs have only the keys that the image or the template gives"), nil)
	return found, nil
}

// startProbe starts a reader that also has the Secret, and returns how it stands once waiting is of no more use.
func (c *Cluster) startProbe(ctx context.Context, name string) (last Standing, _ error) {
	on, err := c.readClaim(ctx)
	if err != nil {
		return last, err
	}
	d := c.readerDraft(name, on)
	d.pod.Spec.Containers[0].EnvFrom = c.keys()
	began := time.Now()
	err = c.bringUp(ctx, d, false, func(s Standing) bool {
		last = s
		return !hasAny(s.Cause, "CreateContainerConfigError", "ImagePull", "exceeded quota") &&
			(time.Since(began) < placePatience || s.Cause == podStarting && time.Since(began) < pullPatience)
	})
	return last, err
}

// blame names the check that a probe has failed.
func (c *Cluster) blame(s Standing) (check string, _ error) {
	switch k := c.entry; {
	case k.Secret != "" && hasAny(s.Cause, fmt.Sprintf("secret %q not found", k.Secret)):
		return "secret", contracts.Refusef("%s: the namespace %q has no Secret %q, and runs wait until it has; create it, or mend `secret`",
			c.Name, k.Namespace, k.Secret)
	case s.Phase == Queued && hasAny(s.Cause, "ImagePull"):
		return "image", contracts.OutOfReach(c.Name + ": " + s.Cause + "; runs wait for the registry, so check `image`")
	case hasAny(s.Cause, "ImagePull", "InvalidImageName", "ErrImageNeverPull", installThere):
		return "image", contracts.Refusef("%s: %s", c.Name, s.Cause)
	case s.Phase == Queued:
		return "pod", contracts.OutOfReach(c.Name + ": a pod is queued, as a run's would be: " + s.Cause)
	}
	return "pod", contracts.Refusef("%s: %s", c.Name, s.Cause)
}
