package gitstate

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
)

const startSchema = "delegate-task.start.v1"

// startListing is a Start without the files' content.
type startListing struct {
	Schema string      `json:"schema"`
	Files  []startFile `json:"files"`
}

type startFile struct {
	Path Name   `json:"path"`
	Sum  string `json:"sum"` // empty for a deleted file
}

// SaveListing records in file what was uncommitted at the start, for MovedSince.
func (s Start) SaveListing(file string) error {
	listing := startListing{Schema: startSchema}
	for _, c := range s.Set.Changes {
		listing.Files = append(listing.Files, startFile{c.Path, c.After.Sum})
	}
	data, err := json.Marshal(listing)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

// MovedSince names the files that differ from commit plus the listing in file. Without a listing it names none.
func (c Checkout) MovedSince(ctx context.Context, commit, file string, exclude []string) ([]Name, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var listing startListing
	if json.Unmarshal(data, &listing) != nil || listing.Schema != startSchema {
		return nil, errDamaged
	}
	dir, err := newScratch(false)
	if err != nil {
		return nil, err
	}
	defer dir.remove()
	now, err := compareCommit(ctx, c, c.startSurvey("", exclude), commit, string(dir), 0)
	if err != nil {
		return nil, err
	}
	moved := map[Name]bool{}
	for _, change := range now.Changes {
		moved[change.Path] = true
	}
	tree := NewTree(c.Root)
	for _, was := range listing.Files {
		if is, err := tree.Read(ctx, was.Path); err == nil && is.Sum == was.Sum {
			delete(moved, was.Path)
		} else {
			moved[was.Path] = true
		}
	}
	return slices.Sorted(maps.Keys(moved)), nil
}
