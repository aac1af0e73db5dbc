package kube

import (
	"context"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
)

// checkLasts is how long a good answer of Check's holds.
const checkLasts = 10 * time.Minute

// Check refuses an entry on which no run could work: for a missing right, namespace or claim, or a manifest that
// the cluster would not take. It creates nothing.
func (c *Cluster) Check(ctx context.Context) error {
	_, err := c.checked.get(ctx, func() (none struct{}, _ time.Duration, _ error) {
		for _, step := range c.steps() {
			if _, err := step.check(ctx); err != nil {
				return none, 0, err
			}
		}
		return none, checkLasts, nil
	})
	return c.unlessCutShort(ctx, err)
}

// step is one thing that Check checks. Each needs those before it, and says what it has found.
type step struct {
	name  string
	check func(context.Context) (string, error)
}

func (c *Cluster) steps() []step {
	return []step{{"rights", c.checkRights}, {"manifest", c.checkManifest}, {"claim", c.checkClaim}}
}

// right is a SelfSubjectAccessReview's question.
type right struct {
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Name        string `json:"name,omitempty"`
	Namespace   string `json:"namespace"`
}

func (r right) String() string {
	return strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/")
}

// rights are those of docs/kubernetes/role.yaml. Without `get` on pods/exec, kubectl falls back on an older protocol.
func (c *Cluster) rights() []right {
	rights := []right{
		{Verb: "create", Group: "batch", Resource: "jobs"},
		{Verb: "list", Group: "batch", Resource: "jobs"},
		{Verb: "delete", Group: "batch", Resource: "jobs"},
		{Verb: "get", Resource: "pods"},
		{Verb: "list", Resource: "pods"},
		{Verb: "watch", Resource: "pods"},
		{Verb: "create", Resource: "pods", Subresource: "exec"},
		{Verb: "list", Resource: "events"},
	}
	if c.entry.Claim != "" {
		rights = append(rights, right{Verb: "get", Resource: "persistentvolumeclaims", Name: c.entry.Claim})
	}
	return rights
}

type review struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Right right `json:"resourceAttributes"`
	} `json:"spec,omitzero"`
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status,omitzero"`
	// Items makes it a List.
	Items []review `json:"items,omitempty"`
}

// checkRights asks what `kubectl auth can-i` does, for all rights in one call. A review is not stored.
func (c *Cluster) checkRights(ctx context.Context) (string, error) {
	questions := review{APIVersion: "v1", Kind: "List"}
	missing := c.rights()
	for i := range missing {
		missing[i].Namespace = c.entry.Namespace
		question := review{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}
		question.Spec.Right = missing[i]
		questions.Items = append(questions.Items, question)
	}
	answers, err := call[review](ctx, c, encode(questions), "create", "--filename=-", "--output=json", "--validate=false")
	if err != nil {
		return "", err
	}
	for _, printed := range answers {
		for _, answer := range append(printed.Items, printed) {
			missing = slices.DeleteFunc(missing, func(r right) bool { return answer.Status.Allowed && r == answer.Spec.Right })
		}
	}
	var names []string
	for _, r := range missing {
		names = append(names, r.String())
	}
	switch len(missing) {
	case 0:
		return "all that runs need", nil
	case len(questions.Items):
		return "", contracts.Refusef("%s: the context %q has no rights in the namespace %q, or there is none of that name; mend `namespace`, or %s",
			c.Name, c.entry.Context, c.entry.Namespace, grantRole)
	}
	return "", contracts.Refusef("%s: in the namespace %q, the context %q may not %s; %s",
		c.Name, c.entry.Namespace, c.entry.Context, strings.Join(names, ", "), grantRole)
}

// checkManifest has the API server try a run's Job without storing it.
func (c *Cluster) checkManifest(ctx context.Context) (string, error) {
	name := "check-" + journal.RandomHex(6)
	manifest, err := c.manifest(c.runDraft(Job{RunID: name, Home: name}, claim{}))
	if err != nil {
		return "", err
	}
	err = c.run(ctx, manifest, []string{"create", "--filename=-", "--output=json", "--validate=strict", "--dry-run=server"}, nil)
	if isRejection(err) {
		return "", contracts.Refusef("%s: %s", c.Name, rejection(saidBy(err)))
	} else if err != nil && !isQuota(saidBy(err)) {
		return "", err
	}
	return "the cluster takes it", nil
}

func (c *Cluster) checkClaim(ctx context.Context) (string, error) {
	on, err := c.readClaim(ctx)
	switch modes := on.Spec.AccessModes; {
	case err != nil:
		return "", err
	case c.entry.Claim == "":
		return "none: work is lost with its pod, and --resume is refused", nil
	case on.Metadata.DeletionTimestamp != "" || on.Status.Phase == "Lost":
		return "", contracts.Refusef("%s: the claim %q is being deleted, or has lost its volume; make it anew", c.Name, c.entry.Claim)
	case slices.Equal(modes, []string{"ReadOnlyMany"}):
		return "", contracts.Refusef("%s: the claim %q is read-only; give one that is ReadWriteMany", c.Name, c.entry.Claim)
	}
	found := c.entry.Claim + ", " + strings.Join(on.Spec.AccessModes, ", ")
	if on.oneNode() {
		found += ": all runs share one node, however many the cluster has; ReadWriteMany would spread them"
	} else if slices.Contains(on.Spec.AccessModes, "ReadWriteOncePod") {
		found += ": only one run works at a time; ReadWriteMany would allow more"
	}
	return found, nil
}

// readClaim returns the entry's claim, which is the zero one if it has none.
func (c *Cluster) readClaim(ctx context.Context) (claim, error) {
	name := c.entry.Claim
	if name == "" {
		return claim{}, nil
	}
	if strings.HasPrefix(name, "-") || strings.Contains(name, "/") {
		return claim{}, contracts.Refusef("%s: %q is not the name of a claim; mend `claim`", c.Name, name)
	}
	return c.claim.get(ctx, func() (claim, time.Duration, error) {
		found, err := first[claim](ctx, c, nil, "get", "persistentvolumeclaims", name, "--output=json")
		if hasAny(saidBy(err), `persistentvolumeclaims "`+name+`" not found`) {
			err = contracts.Refusef("%s: the namespace %q has no PersistentVolumeClaim %q; create it, or mend `claim`", c.Name, c.entry.Namespace, name)
		}
		return found, checkLasts, err
	})
}
