package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/supervisor/space"
)

// Set once, by Register.
var (
	backends []Backend
	stopFlow func(context.Context, journal.Folder) error
)

// Register supplies what lies above this package: the way to stop a flow, and the
// backends in the order in which they are asked. The last must take everything.
// Package supervisor calls it as the program starts, for every process needs them
// all: to stop a run is to stop whatever runs and flows its agent has started.
func Register(stop func(context.Context, journal.Folder) error, all ...Backend) {
	stopFlow, backends = stop, all
}

// choose returns the first backend that takes the request.
func choose(store journal.Store, req *contracts.Request) Backend {
	return backends[slices.IndexFunc(backends, func(b Backend) bool { return b.Takes(store, req) })]
}

// Start creates a run on the backend that the request asks for.
func Start(ctx context.Context, store journal.Store, req contracts.Request, a Assignment) (*contracts.Started, error) {
	defer proc.DismissSpare()
	return choose(store, &req).Start(ctx, store, req, a)
}

// Examine says whether a host, as --on names it, is fit for runs. None is this machine.
func Examine(ctx context.Context, name string, via *host.Entry) (printed.Doctor, error) {
	return choose("", &contracts.Request{On: name}).Examine(ctx, name, via)
}

// Admit is Backend.Admit for a host of the config.
func Admit(ctx context.Context, name string, via host.Entry, check bool) (host.Entry, error) {
	return choose("", &contracts.Request{On: name}).Admit(ctx, name, via, check)
}

// Open returns the handle of the run in a folder.
func Open(folder journal.Folder) (Handle, error) {
	for _, b := range backends {
		if h, err := b.Open(folder); h != nil || err != nil {
			return h, err
		}
	}
	return nil, contracts.Refusef("no backend knows the run %s", folder.ID())
}

// Release is Backend.Release for runs of any backends.
func Release(ctx context.Context, runs []journal.Folder, terms Terms) (spaces []space.Released, keeps map[journal.Folder]string) {
	keeps = map[journal.Folder]string{}
	for _, b := range backends {
		released, kept := b.Release(ctx, runs, terms)
		spaces = append(spaces, released...)
		maps.Copy(keeps, kept)
	}
	return spaces, keeps
}

// ReleaseNamed is Backend.ReleaseNamed for runs of any backends.
func ReleaseNamed(ctx context.Context, runs []journal.Folder, name string, force bool) (released space.Released, err error) {
	for _, b := range backends {
		if released, err = b.ReleaseNamed(ctx, runs, name, force); !errors.Is(err, space.ErrNoSpace) {
			break
		}
	}
	return released, err
}

// Stop cancels the run or the flow in a folder.
func Stop(ctx context.Context, folder journal.Folder) error {
	if journal.IsFlow(folder.ID()) {
		return stopFlow(ctx, folder)
	}
	h, err := Open(folder)
	if err != nil {
		return err
	}
	return h.Cancel(ctx)
}
