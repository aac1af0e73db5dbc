package supervisor

import (
	"cmp"
	"context"
	"math"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Text gives the patch as it is printed, or with stat its summary. With most above
// zero it keeps only so many bytes, and cut says whether there were more.
func (p Patch) Text(ctx context.Context, id string, stat bool, most int) (_ contracts.Patch, cut bool, err error) {
	write := p.WritePatch
	if stat {
		write = p.WriteStat
	}
	text := plaintext.Head{Limit: cmp.Or(most, math.MaxInt)}
	if err := write(ctx, &text); err != nil && !text.Full {
		return contracts.Patch{}, false, err
	}
	return contracts.Patch{
		ID: id, Paths: p.Paths(), Omitted: append([]string{}, p.Omitted()...), Gaps: append([]string{}, p.Gaps...),
		Warnings: append([]string{}, p.Warnings...), Text: text.String(),
	}, text.Full, nil
}
