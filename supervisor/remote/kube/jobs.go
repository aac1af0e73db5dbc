package kube

import (
	"context"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// namesPerCall keeps a selector well within what a URL may hold.
const namesPerCall = 100

func selectRuns(ids []string) string {
	return "--selector=" + ours + "," + runLabel + " in (" + strings.Join(ids, ",") + ")"
}

// checkNames keeps what was read from a damaged file out of selectors, paths and flags.
func checkNames(names ...string) error {
	for _, name := range names {
		if !plaintext.Alphanumeric(name, "-") || name[0] == '-' {
			return contracts.Refusef("%q cannot name a Job", plaintext.Cut(name, 80))
		}
	}
	return nil
}

// Create makes a run's Job, unless it is there. Under a quota on Jobs it is Queued with no Job, and the caller tries again.
func (c *Cluster) Create(ctx context.Context, j Job) (Standing, error) {
	if err := checkNames(j.RunID, j.Home); err != nil {
		return Standing{}, err
	}
	on, err := c.readClaim(ctx)
	if err != nil {
		return Standing{}, c.unlessCutShort(ctx, err)
	}
	if creates.take(ctx) != nil {
		return Standing{}, c.cutShort(ctx)
	}
	defer creates.give()
	if full := c.full.Load(); full != nil && time.Now().Before(full.until) {
		return full.Standing, nil
	}
	return c.create(ctx, c.runDraft(j, on))
}

// fullQuota is a refusal by a quota on Jobs. It answers for all that wait, until we delete a Job or another may have.
type fullQuota struct {
	Standing
	until time.Time
}

func (c *Cluster) create(ctx context.Context, d draft) (Standing, error) {
	manifest, err := c.manifest(d)
	if err != nil {
		return Standing{}, err
	}
	// Check has had the fields checked, for which kubectl must download the API's schema.
	job, err := first[*resource](ctx, c, manifest, "create", "--filename=-", "--output=json", "--validate=false")
	if err == nil {
		c.watch.replace(d.name, job)
		return observation{job: job}.standing(), nil
	}
	// A quota is checked before the name is, so the Job may be there in either case.
	said := saidBy(err)
	if exists := hasAny(said, "(AlreadyExists)"); exists || isQuota(said) {
		found, askErr := c.ask(ctx, d.name)
		switch seen := found[d.name]; {
		case askErr != nil:
			return Standing{}, askErr
		case seen.job != nil:
			return seen.standing(), nil
		case exists:
			return Standing{Phase: Queued, Cause: "another Job has the name " + d.name}, nil
		}
		standing := notAdmitted(said)
		if hasAny(said, "exceeded quota") {
			c.full.Store(&fullQuota{standing, time.Now().Add(10 * pace)})
		}
		return standing, nil
	}
	if isRejection(err) {
		return Standing{Phase: Refused, Cause: rejection(said)}, nil
	}
	return Standing{}, err
}

func isQuota(said string) bool {
	return hasAny(said, "exceeded quota", "status unknown for quota", "cannot be fulfilled on resourcequotas")
}

// isRejection reports whether the API server has said no to a manifest, and not to us.
func isRejection(err error) bool {
	said := saidBy(err)
	return !contracts.Is[contracts.BadInput](err) && !isQuota(said) &&
		hasAny(said, " is invalid", "(Invalid)", "(BadRequest)", "(Forbidden)", "denied the request", "error validating data")
}

func rejection(said string) string {
	if _, rest, ok := strings.Cut(said, "cannot be handled as a Job: "); ok {
		said = rest
	} else if _, rest, ok := strings.Cut(said, " is invalid: "); ok {
		said = rest
	}
	if strings.HasPrefix(said, "quantities must match") {
		return "`cpu`, `memory` or an amount in `template` is not a Kubernetes quantity; write one such as 2, 500m or 4Gi"
	}
	return "the cluster refuses the Job (" + strings.ReplaceAll(said, "spec.template.", "template.") + "); mend the host's entry"
}

// Look says how a Job stands now.
func (c *Cluster) Look(ctx context.Context, j Job) (Standing, error) {
	if standing, ok := c.watch.current(j.RunID); ok {
		return standing, nil
	}
	return c.Ask(ctx, j)
}

// Ask is Look from a listing that began after the call. Concurrent calls share one.
func (c *Cluster) Ask(ctx context.Context, j Job) (Standing, error) {
	found, err := c.ask(ctx, j.RunID)
	if err != nil {
		return Standing{}, err
	}
	return found[j.RunID].standing(), nil
}

// ask lists the Jobs and pods of runs by name, so that it costs no more in a large flow. The answer is shared: do not change it.
func (c *Cluster) ask(ctx context.Context, ids ...string) (map[string]observation, error) {
	if err := checkNames(ids...); err != nil {
		return nil, err
	}
	found, err := c.asks.join(ctx, ids, func(all []string) (map[string]observation, error) {
		var items []*resource
		for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(all))), namesPerCall) {
			listed, err := first[list[*resource]](ctx, c, nil, "get", "jobs,pods", selectRuns(some), "--output=json")
			if err != nil {
				return nil, err
			}
			items = append(items, listed.Items...)
		}
		found := observations(items)
		for id, seen := range found {
			if uid := seen.silent(); uid != "" {
				seen.warning = c.warningOf(ctx, uid)
				found[id] = seen
			}
		}
		return found, nil
	})
	return found, c.unlessCutShort(ctx, err)
}

func observations(items []*resource) map[string]observation {
	found := map[string]observation{}
	for _, r := range items {
		if r == nil {
			continue
		}
		seen := found[r.Metadata.Labels.Run]
		if r.Kind == "Job" {
			seen.job = r
		} else {
			seen.pods = append(seen.pods, r)
		}
		found[r.Metadata.Labels.Run] = seen
	}
	return found
}

// warningOf returns the latest warning about an object, if there is one.
func (c *Cluster) warningOf(ctx context.Context, uid string) string {
	// Without events a wait only lacks its cause.
	warnings, _ := c.warnings.get(ctx, func() (map[string]string, time.Duration, error) {
		// Every working pod is "Unhealthy", since it is ready only when it has something for us.
		events, _ := first[list[event]](ctx, c, nil, "get", "events", "--field-selector=type=Warning,reason!=Unhealthy", "--output=json")
		// Events have no labels to select by, so the more there are, the less often they are listed.
		return latest(events.Items), time.Second + time.Duration(len(events.Items))*10*time.Millisecond, nil
	})
	return warnings[uid]
}

func latest(events []event) map[string]string {
	slices.SortStableFunc(events, func(a, b event) int { return strings.Compare(a.LastTimestamp, b.LastTimestamp) })
	messages := map[string]string{}
	for _, e := range events {
		// Other warnings hold nothing up, and a pod says itself while it has no node.
		if strings.HasPrefix(e.Reason, "Failed") && e.Reason != "FailedScheduling" || e.Reason == "NetworkNotReady" {
			messages[e.InvolvedObject.UID] = e.Message
		}
	}
	return messages
}

// Delete removes the Jobs of runs, and so their pods. It matches only what has our labels, and a missing Job is no error.
func (c *Cluster) Delete(ctx context.Context, runIDs ...string) error {
	if err := checkNames(runIDs...); err != nil || len(runIDs) == 0 {
		return err
	}
	_, err := c.deletes.join(ctx, runIDs, func(all []string) (none struct{}, _ error) {
		for some := range slices.Chunk(all, namesPerCall) {
			if err := c.run(ctx, nil, []string{"delete", "jobs", selectRuns(some), "--wait=false", "--ignore-not-found"}, nil); err != nil {
				return none, err
			}
			c.full.Store(nil)
			for _, id := range some {
				c.watch.replace(id, nil)
			}
		}
		return none, nil
	})
	return c.unlessCutShort(ctx, err)
}
