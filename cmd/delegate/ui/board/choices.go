package board

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"delegate/adapters"
	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/supervisor"
	"delegate/supervisor/options/config"
)

// Place names a known repository.
type Place struct {
	Repo string `json:"repo"`
}

// Choices is what a repository's config offers. While that is not trusted, it has only Untrusted.
type Choices struct {
	Untrusted *Untrusted `json:"untrusted"`
	Agents    []Agent    `json:"agents"`
	// Builder and Checks are what work gets if it names none.
	Builder string   `json:"builder"`
	Checks  []string `json:"checks"`
}

// Agent is one of the config's, or an installed CLI.
type Agent struct {
	Name     string `json:"name"`
	Harness  string `json:"harness"`
	Model    string `json:"model"`
	ReadOnly bool   `json:"read_only"`
}

// Untrusted tells all that a config would do. Digest names the content that it tells of.
type Untrusted struct {
	Account  string `json:"account"`
	Digest   string `json:"digest"`
	MayTrust bool   `json:"may_trust"`
}

func (b board) config(repo string) (*config.Config, error) {
	if err := b.service.CheckRepository(repo); err != nil {
		return nil, err
	}
	return supervisor.ConfigAt(repo)
}

func (b board) choices(_ context.Context, in Place) (*Choices, error) {
	c, err := b.config(in.Repo)
	if untrusted, is := errors.AsType[*supervisor.UntrustedConfig](err); is {
		return &Choices{Untrusted: &Untrusted{untrusted.Account, untrusted.Digest(), supervisor.MayTrust()}}, nil
	} else if err != nil {
		return nil, err
	}
	usual, _, err := c.Apply(contracts.Request{}, true)
	choices := &Choices{Builder: cmp.Or(usual.Agent, usual.Harness), Checks: usual.Verify}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		o := c.Agents[name].Options
		choices.Agents = append(choices.Agents, Agent{name, o.Harness, contracts.Value(o.Model), o.ReadOnly()})
	}
	for _, h := range slices.Concat(adapters.Agents(), adapters.Bridged()) {
		_, named := c.Agents[h.Name]
		if _, missing := supervisor.Executable(h); !named && missing == nil {
			choices.Agents = append(choices.Agents, Agent{Name: h.Name, Harness: h.Name})
		}
	}
	return choices, err
}

// Consent agrees to the config that a person has read.
type Consent struct {
	Repo   string `json:"repo"`
	Digest string `json:"digest"`
}

func (b board) trust(_ context.Context, in Consent) (route.Nothing, error) {
	_, err := b.config(in.Repo)
	untrusted, is := errors.AsType[*supervisor.UntrustedConfig](err)
	switch {
	case !is:
	case !supervisor.MayTrust():
		err = contracts.Refusef("a run cannot trust a config, which holds its checks; run `delegate config trust` in your checkout")
	case untrusted.Digest() != in.Digest:
		err = contracts.Refusef("the config has changed since it was shown, so it is not trusted; read it again")
	default:
		err = untrusted.Trust()
	}
	return route.Nothing{}, err
}
