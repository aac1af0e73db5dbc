package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/supervisor/remote/pod/layout"
)

type object = map[string]json.RawMessage

// mergeKeys says by which field the items of a list of ours are told apart. Any other list is added to.
var mergeKeys = map[string]string{"containers": "name", "volumes": "name", "env": "name", "volumeMounts": "mountPath"}

// patched lays the user's template over a pod. The API server checks the fields that we do not know.
func (c *Cluster) patched(pod podTemplate) (json.RawMessage, error) {
	if len(c.entry.Template) == 0 || string(c.entry.Template) == "null" {
		return encode(pod), nil
	}
	merged, err := apply(pod, c.entry.Template)
	if err != nil {
		return nil, contracts.Refusef("%s: `template` %s", c.Name, clause(err.Error()))
	}
	return merged, nil
}

func apply(pod podTemplate, patch json.RawMessage) (json.RawMessage, error) {
	const shape = "it is a patch of a pod template, such as {spec: {nodeSelector: {pool: agents}}}"
	var top object
	if json.Unmarshal(patch, &top) != nil {
		return nil, errors.New("is not a mapping; " + shape)
	}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if key != "metadata" && key != "spec" {
			return nil, fmt.Errorf("has %q where only metadata and spec may be; %s", key, shape)
		}
	}
	merged, err := merge("", encode(pod), patch)
	if err != nil {
		return nil, err
	}
	var got podTemplate
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(merged, &got)); ok {
		return nil, fmt.Errorf("has a %s at %s, where Kubernetes wants a %s; mend it", wrong.Value, wrong.Field, wrong.Type.Kind())
	}
	return merged, intact(pod, got)
}

// merge is a JSON merge patch in which lists are merged too. at is the place, for an error.
func merge(at string, base, patch json.RawMessage) (json.RawMessage, error) {
	switch {
	case bytes.HasPrefix(base, []byte("{")):
		return mergeObjects(at, base, patch)
	case bytes.HasPrefix(base, []byte("[")):
		return mergeLists(at, base, patch)
	}
	return patch, nil
}

func mergeObjects(at string, base, patch json.RawMessage) (_ json.RawMessage, err error) {
	var into, from object
	if errors.Join(json.Unmarshal(base, &into), json.Unmarshal(patch, &from)) != nil {
		return nil, fmt.Errorf("needs a mapping at %s", at)
	}
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if string(from[key]) == "null" {
			delete(into, key)
		} else if into[key], err = merge(strings.TrimPrefix(at+"."+key, "."), into[key], from[key]); err != nil {
			return nil, err
		}
	}
	return encode(into), nil
}

func mergeLists(at string, base, patch json.RawMessage) (_ json.RawMessage, err error) {
	var into, from []json.RawMessage
	if errors.Join(json.Unmarshal(base, &into), json.Unmarshal(patch, &from)) != nil {
		return nil, fmt.Errorf("needs a list at %s", at)
	}
	key := mergeKeys[strings.TrimPrefix(path.Ext(at), ".")]
	identity := func(item json.RawMessage) (id string) {
		var fields object
		if key == "" {
			return string(item)
		} else if json.Unmarshal(item, &fields) == nil {
			_ = json.Unmarshal(fields[key], &id) // It stays empty.
		}
		return id
	}
	for _, item := range from {
		id := identity(item)
		i := slices.IndexFunc(into, func(other json.RawMessage) bool { return identity(other) == id })
		switch {
		case id == "" && at == "spec.containers":
			return nil, fmt.Errorf("has a container without a name; the run's is named %s", layout.Container)
		case id == "":
			return nil, fmt.Errorf("has an item of %s without a %s; give it one", at, key)
		case i < 0:
			into = append(into, item)
		default:
			if into[i], err = merge(at, into[i], item); err != nil {
				return nil, err
			}
		}
	}
	return encode(into), nil
}

// intact says what a patch has taken from a pod that delegate cannot do without.
func intact(want, got podTemplate) error {
	changes := func(what string) error {
		return fmt.Errorf("changes %s, which delegate needs as it is; take that out", what)
	}
	for _, label := range []string{managerLabel, runLabel, flowLabel, claimLabel} {
		if got.Metadata.Labels[label] != want.Metadata.Labels[label] {
			return changes("the label " + label)
		}
	}
	if len(got.Spec.Containers) == 0 {
		return changes("spec.containers")
	}
	if len(got.Spec.Containers) > 1 {
		return fmt.Errorf("adds the container %q, which would keep the pod from ending; the run's is named %s, "+
			"and a sidecar goes in initContainers, with restartPolicy: Always", got.Spec.Containers[1].Name, layout.Container)
	}
	wanted, main, state := want.Spec.Containers[0], got.Spec.Containers[0], want.Spec.Volumes[0]
	switch {
	case got.Spec.RestartPolicy != want.Spec.RestartPolicy:
		return changes("restartPolicy")
	case !slices.Equal(main.Command, wanted.Command) || len(main.Args) > 0:
		return changes("the container's command")
	case wanted.Readiness != nil && (main.Readiness == nil || !slices.Equal(main.Readiness.Exec.Command, wanted.Readiness.Exec.Command)):
		return changes("the command of the readinessProbe")
	case !slices.ContainsFunc(got.Spec.Volumes, func(v volume) bool { return v.Name == state.Name && v.Claim == state.Claim }):
		return changes("the volume " + stateVolume)
	}
	for _, v := range wanted.Env {
		if !slices.Contains(main.Env, v) {
			return changes("the variable " + v.Name)
		}
	}
	under := slices.DeleteFunc(main.Mounts, func(m mount) bool { return !strings.HasPrefix(path.Clean(m.Path)+"/", layout.State+"/") })
	if !slices.Equal(under, wanted.Mounts) {
		return changes("what is mounted in " + layout.State)
	}
	return nil
}
