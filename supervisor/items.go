package supervisor

import (
	"cmp"
	"context"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow"
)

// A run or a flow whose work has gone on as an item has this file, which names the item.
const (
	continuedFile   = "continued.json"
	continuedLock   = "continued.lock"
	continuedFormat = "delegate-task.continued.v1"
)

type continued struct {
	Format string `json:"format"`
	Item   string `json:"item"`
}

// Latest returns the id of the item that any id of a piece of work has come to mean. Any other id is its own latest.
func (d *Service) Latest(id string) string {
	if _, wellFormed := journal.ParseID(id); !wellFormed {
		return id
	}
	id = d.lastWithWork(d.AfterSteers(id))
	owner, task := id, ""
	if h, err := d.open(id); err == nil && !journal.IsFlow(id) {
		owner, task = cmp.Or(contracts.Value(h.Metadata().FlowID), id), contracts.Value(h.Metadata().TaskID)
	}
	if item := d.continuedAs(owner); item != owner {
		return item
	}
	if !journal.IsFlow(owner) {
		return id
	}
	f, err := flow.Find(d.store, owner)
	if err != nil {
		return id
	}
	return cmp.Or(f.ItemOf(task), f.ItemID(), id)
}

// continuedAs returns the item as which a run's or a flow's work has gone on, or else id.
func (d *Service) continuedAs(id string) string {
	if _, wellFormed := journal.ParseID(id); !wellFormed {
		return id
	}
	link, _ := journal.ReadJSON[continued](d.store.Folder(id).Path(continuedFile))
	if flowID, _ := journal.SplitItem(link.Item); link.Format == continuedFormat && journal.Exists(string(d.store.Folder(flowID))) {
		return link.Item
	}
	return id
}

// awaited is Latest, except that a flow stands for itself and not for its only item.
func (d *Service) awaited(id string) string {
	if latest := d.Latest(id); !strings.HasPrefix(latest, id+".") {
		return latest
	}
	return id
}

// Item describes the item that an id means, or is nil if it means none.
func (d *Service) Item(ctx context.Context, id string) (*contracts.ItemReport, error) {
	id = d.Latest(id)
	if _, item := journal.SplitItem(id); item == "" {
		return nil, nil
	}
	s, err := d.Status(ctx, id)
	if err != nil {
		return nil, err
	}
	return &s.Flow.Items[0], nil
}

// DiscardItem stops an item, gives it up and frees its spaces. It returns what else went with those.
func (d *Service) DiscardItem(ctx context.Context, id string) (gaveUp []string, err error) {
	id = d.Latest(id)
	if _, item := journal.SplitItem(id); item == "" {
		return nil, contracts.Refusef("%s is no item", id)
	}
	f, err := d.Flow(id)
	if err != nil {
		return nil, err
	}
	return f.DiscardItem(ctx)
}
