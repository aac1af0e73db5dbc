package gitstate

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

const startSchema = "delegate-task.start.v1"

// startListing is a Start without the files' content.
type startListing struct {
	Schema string      `json:"schema"`
	Files  []startFile `json:"files"`
}

type startFile struct {
	Path git.Name `json:"path"`
	Sum  string   `json:"sum"` // empty for a deleted file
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
func MovedSince(ctx context.Context, c git.Checkout, commit, file string, exclude []string) ([]git.Name, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var listing startListing
	if json.Unmarshal(data, &listing) != nil || listing.Schema != startSchema {
		return nil, change.ErrDamaged
	}
	dir, err := git.NewScratch(false)
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	now, err := compareCommit(ctx, c, startSurvey(c, "", exclude), commit, string(dir), 0)
	if err != nil {
		return nil, err
	}
	moved := map[git.Name]bool{}
	for _, ch := range now.Changes {
		moved[ch.Path] = true
	}
	tree := change.NewTree(c.Root)
	for _, was := range listing.Files {
		if is, err := tree.Read(ctx, was.Path); err == nil && is.Sum == was.Sum {
			delete(moved, was.Path)
		} else {
			moved[was.Path] = true
		}
	}
	return slices.Sorted(maps.Keys(moved)), nil
}
