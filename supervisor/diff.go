package supervisor

import (
	"context"
	"io"

	"delegate/contracts"
)

// Text gives the patch as it is printed, or with stat its summary. With most above
// zero it keeps only so many bytes, and cut says whether there were more.
func (p Patch) Text(ctx context.Context, id string, stat bool, most int) (_ contracts.Patch, cut bool, err error) {
	write := p.WritePatch
	if stat {
		write = p.WriteStat
	}
	text := head{most: most}
	if err := write(ctx, &text); err != nil && !text.full {
		return contracts.Patch{}, false, err
	}
	return contracts.Patch{
		ID: id, Paths: p.Paths(), Omitted: append([]string{}, p.Omitted()...), Gaps: append([]string{}, p.Gaps...),
		Warnings: append([]string{}, p.Warnings...), Text: string(text.text),
	}, text.full, nil
}

// head keeps the start of a long text, and stops its writer there.
type head struct {
	text []byte
	most int
	full bool
}

func (h *head) Write(p []byte) (int, error) {
	if room := h.most - len(h.text); h.most > 0 && len(p) > room {
		h.text, h.full = append(h.text, p[:room]...), true
		return room, io.ErrShortWrite
	}
	h.text = append(h.text, p...)
	return len(p), nil
}
