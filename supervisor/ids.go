package supervisor

import (
	"delegate/contracts"
	"delegate/supervisor/ids"
)

// IDKind is what an id may name.
type IDKind = ids.Kind

// The kinds of id, and the word for this repository's newest run or flow.
const (
	AnyID  = ids.AnyID
	RunID  = ids.RunID
	FlowID = ids.FlowID
	Last   = ids.Last
)

// Resolve turns a short id, or for a caller that only reads `last`, into that of a run or a flow.
func (d *Service) Resolve(id string, readOnly bool) (string, error) {
	return d.ResolveAs(AnyID, id, readOnly)
}

// ResolveAs is Resolve where only one kind of id can be meant.
func (d *Service) ResolveAs(kind IDKind, id string, readOnly bool) (string, error) {
	finder := ids.Finder{Store: d.store}
	if id == Last {
		finder.IsHere = Here()
	}
	return finder.Resolve(kind, id, readOnly)
}

// Matching describes, newest first, up to most of the runs or flows that a prefix of an id may mean.
func (d *Service) Matching(kind IDKind, prefix string, most int) ([]contracts.Listed, error) {
	return ids.Finder{Store: d.store}.Matching(kind, prefix, most)
}
