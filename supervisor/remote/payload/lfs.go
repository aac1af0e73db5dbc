package payload

import (
	"context"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/tree"
	"delegate/supervisor/remote/wire"
)

// findLFS returns the objects that a space on the host is to have.
func (s *sender) findLFS(ctx context.Context, c git.Checkout, t *contracts.RemoteTree, path git.Name) (map[string]tree.LFSObject, error) {
	uses, err := tree.UsesLFS(ctx, c, t.Commit)
	switch {
	case err != nil || !uses:
		return nil, err
	case len(s.conn.Lacks(wire.FeatureLFS)) > 0:
		s.warn(path, "Git LFS objects do not travel to "+s.Meta.Host+" until delegate there is upgraded")
		return nil, nil
	}
	t.LFS = true
	if !tree.SmudgesLFS(ctx, c) {
		s.warn(path, "no Git LFS object was sent, since git-lfs is not set up here or "+tree.SkipLFSVar+" is set")
		return nil, nil
	}
	objects, err := tree.LFSObjects(ctx, c, t.Commit)
	if err != nil {
		return nil, contracts.Refusef("%s cannot travel, for %v", c.Root, err)
	}
	return objects, nil
}

func (s *sender) sendLFS(t *contracts.RemoteTree, path git.Name, objects map[string]tree.LFSObject, got wire.Reply) error {
	var missing []git.Name
	var due []string
	for _, oid := range got.LacksLFS {
		if object, asked := objects[oid]; object.Path != "" {
			due = append(due, oid)
		} else if asked {
			missing = append(missing, git.NamesAt(path, object.Names)...)
		}
	}
	for _, object := range objects {
		if got.NoLFS && object.Path != "" {
			return contracts.Refusef("%s has no git-lfs, which files such as %s need; install it there, or set %s=1 to send only pointers",
				s.Meta.Host, git.Quoted(object.Names[0].At(path)), tree.SkipLFSVar)
		}
	}
	if len(missing) > 0 {
		s.warn("", "only the Git LFS pointer of "+git.Some(missing...)+" was sent, since the content is not on this machine; "+
			"`git lfs fetch` gets it")
	}
	// What has arrived stays, so a sending that is cut goes on from there.
	for batch := range slices.Chunk(due, 500) {
		paths := map[string]string{}
		for _, oid := range batch {
			name, _ := wire.LFSFile(oid)
			paths[name] = objects[oid].Path
		}
		if err := s.store(t, paths); err != nil {
			return err
		}
	}
	return nil
}
