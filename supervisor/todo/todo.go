// Package todo gathers runs, flows and items into pieces of work, and says what each
// needs next. It connects to no host, and asks GitHub only about pull requests.
package todo

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate/git"
	"delegate/supervisor/forge"
	"delegate/supervisor/land"
	"delegate/supervisor/run"
	"delegate/supervisor/shell"
)

// Piece is a piece of work in its latest version. A run and a flow without items are described as an item is.
type Piece struct {
	contracts.ItemReport
	Checkout *string
	// Isolated is false for work that is done in the user's own tree.
	Isolated bool
	// Unmerged is set for a flow whose spaces hold work that its patch lacks.
	Unmerged bool
	// Edited is set, in a list, while a shell is open on it or has left edits that have not joined it.
	Edited bool
	// Runs are those of its runs that may have a space.
	Runs []string
	// Landing is what became of this version when it was last to land, if it was.
	Landing *contracts.Landing
	// hold is set while something other than its verdict keeps it from going on.
	hold *hold
	// pull is set, in a list, once it has gone on its way to a pull request. pullName names that to gh.
	pull     *forge.Record
	pullName string
	// questions and gates are those of its tasks that are open.
	questions []contracts.Message
	gates     []contracts.Gate
	// continued is set, in a list, once its work has gone on under another id. space is the path of a run's.
	continued bool
	space     string
	// unread is set if some part of it could not be read, which the next try may mend.
	unread bool
}

// hold is what a person must do before work goes on. command lacks only the program's name.
type hold struct{ words, detail, command string }

// Landable reports whether it has ended with a patch that is not in the user's tree.
func (p *Piece) Landable() bool { return p.Ended && p.Isolated && len(p.Paths) > 0 }

// Version names the state of the work: by the run that left it, or for a flow without items by its end.
func (p *Piece) Version() string {
	if journal.IsFlow(p.ID) && !p.isItem() {
		return p.EndedAt.UTC().Format("20060102150405.000")
	}
	return contracts.Value(p.RunID)
}

// Still refuses work that has gone on since a person saw that version of it.
func (p *Piece) Still(version string) error {
	if p.Ended && p.Version() == version {
		return nil
	}
	return contracts.Errorf[contracts.Rejected]("%s has changed since it was shown, so nothing was done; look again", p.ShortID)
}

// readLanding adds what became of this version when it was to land.
func (r *Reader) readLanding(p *Piece) *Piece {
	if !p.Ended {
		return p
	}
	record, _ := land.Read(r.Store, p.ID) // `land` tells of a damaged one.
	if record == nil || record.Version != p.Version() {
		return p
	}
	p.Landing = record
	switch {
	case record.Commit != nil:
		p.State, p.Commit = contracts.ItemLanded, record.Commit
	case p.hold == nil && record.LeftOut != nil:
		left := record.LeftOut
		command := cmp.Or(strings.TrimPrefix(left.Next, "delegate "), "land "+p.ShortID)
		p.hold = &hold{"not landed: " + reasonWords(left.Reason), left.Detail, command}
	}
	return p
}

// Reader reads the pieces of one runs folder.
type Reader struct {
	Store  journal.Store
	Memory *Memory
	// IsHere says which work is listed. It is nil where every repository's is.
	IsHere run.Filter
	// Caller is the run that we are in, if any. What another run has started is that run's to take.
	Caller string
	// Latest maps an id to that of the item that has continued its work, or else to itself.
	Latest func(id string) string
	// Offline shows pull requests as they were last seen.
	Offline bool
	// MarkLanded is told of work whose pull request has been merged.
	MarkLanded func(context.Context, contracts.Landing) error
	// suffixes counts the stored ids by their six digits.
	suffixes map[string]int
}

// List returns what is neither landed, applied nor discarded.
func (r *Reader) List(ctx context.Context) (*printed.Todo, error) {
	pieces, finished, err := r.listed(ctx)
	if err != nil {
		return nil, err
	}
	list := &printed.Todo{Rows: make([]printed.TodoRow, len(pieces)), Finished: finished}
	run.EachAtOnce(len(pieces), func(i int) { list.Rows[i] = pieces[i].Row() })
	slices.SortStableFunc(list.Rows, func(a, b printed.TodoRow) int { return rank(a) - rank(b) })
	return list, nil
}

// gather returns the pieces that may be listed, oldest first, and counts the runs that went well and are not among them.
func (r *Reader) gather(ctx context.Context) ([]*Piece, int, error) {
	r.Memory.mu.Lock()
	defer r.Memory.mu.Unlock()
	runs, flows, err := r.read(true)
	if err != nil {
		return nil, 0, err
	}
	pieces, wentWell := r.runPieces(ctx, runs)
	pieces = append(pieces, r.flowPieces(flows)...)
	slices.SortStableFunc(pieces, func(a, b *Piece) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	return pieces, wentWell, nil
}

// listed returns the pieces that have a row, oldest first, and counts those that went well and left nothing to land.
func (r *Reader) listed(ctx context.Context) (listed []*Piece, finished int, err error) {
	pieces, finished, err := r.gather(ctx)
	if err != nil {
		return nil, 0, err
	}
	r.addPulls(ctx, pieces)
	newest := map[string]*Piece{}
	for _, p := range pieces {
		newest[p.backlogKey()] = p
	}
	for _, p := range pieces {
		again := newest[p.backlogKey()]
		redone := p.Key != "" && again != p && p.Ended && !p.Accepted && !p.Edited
		r.noteHolds(ctx, p)
		switch {
		case status.Taken(p.ItemReport) && !p.Edited || p.stale():
		case p.Accepted && !p.Isolated && !p.isItem():
			finished++
		case p.continued:
		case redone && p.Landable():
			p.hold = &hold{"done again as " + again.ShortID, "it was started again as " + again.ID, "discard " + p.ShortID}
			listed = append(listed, p)
		case redone:
		case p.Accepted && !p.Landable() && !p.isItem() && !p.Edited:
			finished++
		default:
			listed = append(listed, p)
		}
	}
	return listed, finished, ctx.Err()
}

// Rows returns the rows that some pieces have in the list, or would have.
func (r *Reader) Rows(ctx context.Context, pieces []*Piece) (rows []printed.TodoRow) {
	r.addPulls(ctx, pieces)
	for _, p := range pieces {
		r.noteHolds(ctx, p)
		rows = append(rows, p.Row())
	}
	return rows
}

func (r *Reader) noteHolds(ctx context.Context, p *Piece) {
	if p.State != contracts.ItemLanded {
		r.noteShell(ctx, p)
		p.noteNoBranch(ctx)
	}
}

func (r *Reader) noteShell(ctx context.Context, p *Piece) {
	if !p.Ended || !p.Isolated {
		return
	}
	place := shell.Of(r.Store, p.ID)
	if place.Open() {
		p.Edited, p.hold = true, &hold{"open in a shell", "leave that shell, and any edits join the work", "review " + p.ShortID}
	} else if edits := place.Edits(ctx); len(edits) > 0 {
		p.Edited = true
		p.hold = &hold{"your edits are not checked", "a shell has left edits to " + plaintext.Some(edits), "shell " + p.ShortID}
	}
}

func (p *Piece) noteNoBranch(ctx context.Context) {
	lacksOne := func(repo contracts.Repo) bool {
		return repo.CheckoutBranch == "" && len(git.NamesIn(git.Name(repo.Prefix), git.ParseNames(p.Paths))) > 0
	}
	repos := append([]contracts.Repo{{CheckoutBranch: contracts.Value(p.Branch)}}, p.Repos...)
	if !slices.ContainsFunc(repos, lacksOne) || p.Checkout == nil || p.hold != nil || !p.Accepted || !p.Landable() {
		return
	}
	if c, there := git.At(*p.Checkout); there {
		command := "land " + p.ShortID + " --branch " + plaintext.ShellWord(land.Elsewhere(ctx, c, p.ShortID))
		p.hold = &hold{"it has no branch", "it began on no branch, so it lands only on one that you name", command}
	}
}

func (p *Piece) backlogKey() string { return contracts.Value(p.Checkout) + "\x00" + p.Key }

func (p *Piece) isItem() bool { return p.Name != "" }

// stale reports whether there is nothing to land and nothing new to tell. An item was
// handed over to be done, so one that is not done stays until it is discarded or pruned.
func (p *Piece) stale() bool {
	if !p.Ended || p.Landable() || p.Unmerged || p.Edited || p.isItem() {
		return false
	}
	return contracts.Value(p.Reason) == contracts.Cancelled || time.Since(p.EndedAt.Time) > run.NewsFor
}

func rank(row printed.TodoRow) int {
	switch {
	case row.Group == printed.TodoNeedsYou:
		return 0
	case row.Group == printed.TodoReady:
		return 1
	case row.State == contracts.ItemQueued:
		return 3
	}
	return 2
}

// Find returns the piece of work that an id belongs to. A flow of several items gives them all.
func (r *Reader) Find(ctx context.Context, id string) ([]*Piece, error) {
	id = r.Latest(id)
	if journal.IsFlow(id) {
		return r.findInFlow(id)
	}
	folder, err := r.Store.Find(id)
	if err != nil {
		return nil, err
	}
	row := run.Describe(r.lastInSpace(folder))
	if r.inFlow(row) {
		return nil, contracts.Refusef("%s is one attempt of %s, whose work is taken as a whole; give that id", id, *row.FlowID)
	} else if row.State == contracts.Damaged {
		return nil, contracts.Refusef("%s is damaged: %s", row.RunID, row.Why)
	} else if latest := r.Latest(row.RunID); latest != row.RunID && latest != id {
		return r.Find(ctx, latest)
	}
	h, err := run.Open(r.Store.Folder(row.RunID))
	if err != nil {
		return nil, err
	}
	p := r.runPiece(ctx, row, lineageIn(r.Store.Folder(row.RunID), h.Metadata()))
	return []*Piece{r.readLanding(p)}, nil
}

func (r *Reader) countSuffixes() {
	if r.suffixes != nil {
		return
	}
	r.suffixes = map[string]int{}
	// What cannot be listed cannot be resolved either.
	runs, _ := r.Store.Runs()
	flows, _ := r.Store.Flows()
	for _, stored := range append(runs, flows...) {
		r.suffixes[suffix(stored)]++
	}
}

// shorten returns the six digits of an id, unless another id has them too.
func (r *Reader) shorten(id, short string) string {
	r.countSuffixes()
	if r.suffixes[suffix(id)] > 1 {
		return id
	}
	return cmp.Or(short, suffix(id))
}

func suffix(id string) string {
	id, _ = journal.SplitItem(id)
	parsed, _ := journal.ParseID(id)
	return parsed.Suffix
}
