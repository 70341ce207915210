package catalog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// errRaced means that what a job had read from the catalog has changed, and it must start again.
var errRaced = fault.New(fault.ErrConflict, "another process is changing the same table's definition")

// draft is a change in the making.
type draft struct {
	base         *snapshot
	entries      entries
	requirements []requirement
	// unlink are keys that go with the change.
	unlink []string
	// adopted is set when the change publishes an Adoption.
	adopted bool
}

func newToken() string { return rand.Text()[:10] }

// change applies edit to the current catalog, again if another change comes
// between, and returns the catalog after it.
func (c *Catalog) change(ctx context.Context, edit func(*draft) error) (*snapshot, error) {
	for range maxAttempts {
		s, err := c.fresh(ctx)
		if err != nil {
			return nil, err
		}
		d := &draft{base: s, entries: maps.Clone(s.entries)}
		if err := edit(d); err != nil {
			return nil, err
		}
		if err := d.checkRefused(); err != nil {
			return nil, err
		}
		d.endOvertakenAdoptions()
		d.entries.forgetFinishedWork()
		d.traceLineages()
		maps.DeleteFunc(d.entries, func(_ string, e entry) bool { return e.empty() })
		if _, err := c.preview(s, d.entries); err != nil {
			return nil, err
		}
		if err := c.guard(ctx, d); err != nil {
			return nil, err
		}
		version, done, err := c.commit(ctx, d)
		if err != nil {
			return nil, err
		}
		if !done {
			continue
		}
		now, err := c.fresh(ctx)
		if err != nil {
			return nil, err
		}
		if precedes(now.version, version) {
			return nil, store.ErrLost
		}
		// Others may have changed the catalog since, and confirm must look for this change.
		changed := *now
		changed.committed = version
		return &changed, c.announce(ctx, s, now)
	}
	return nil, errRaced
}

// editEntry changes the entry of a table, provided that its table is still t.
func (c *Catalog) editEntry(ctx context.Context, t *schema.Table, edit func(*draft, *entry)) error {
	_, err := c.change(ctx, func(d *draft) error {
		e := d.entries[t.Stored]
		if text(e.Table) != text(t) {
			return errRaced
		}
		edit(d, &e)
		d.entries[t.Stored] = e
		return nil
	})
	return err
}

// preview returns the view that entries would give, or why they do not fit together.
func (c *Catalog) preview(s *snapshot, es entries) (*store.View, error) {
	if err := es.checkViewNames(); err != nil {
		return nil, err
	}
	v, err := c.view(s, es)
	if err != nil {
		return nil, err
	}
	return v, v.CheckTemplates()
}

func text[T any](v T) string {
	// Definitions hold nothing that JSON cannot.
	data, _ := json.Marshal(v)
	return string(data)
}

// encode returns the fields of the ##catalog hash, which has none without tables.
func (es entries) encode() map[string]string {
	fields := map[string]string{}
	for stored, e := range es {
		fields[formatField], fields[fieldOf(stored)] = Format, e.encode()
	}
	return fields
}

// signatures returns, for each field of ##version, a text that changes whenever
// its clients must stop: when its table changes or takes another role, or when a
// table on the other end of a foreign key does.
func (es entries) signatures() map[string]string {
	own := map[string]string{}
	for _, e := range es {
		for _, t := range e.all() {
			role := "remains"
			switch t {
			case e.Table:
				role = "table" + text([]bool{e.Frozen, e.busy()})
			case e.Load:
				role = "load" + e.Token
			case e.Source:
				role = "source"
			}
			own[store.RevisionField(t)] += role + text(t)
		}
	}
	out := maps.Clone(own)
	for _, stored := range slices.Sorted(maps.Keys(es)) {
		child := es[stored].Table
		for i := 0; child != nil && i < len(child.Def.ForeignKeys); i++ {
			if parent := es.find(child.Def.ForeignKeys[i].Parent); parent != nil {
				out[store.RevisionField(child)] += own[store.RevisionField(parent)]
				out[store.RevisionField(parent)] += own[store.RevisionField(child)]
			}
		}
	}
	return out
}

// again repeats a job that works from a fresh snapshot until no other change has come between,
// and the server has lost none of its steps.
func (c *Catalog) again(ctx context.Context, job func(*snapshot) error) error {
	var err error
	for range maxAttempts {
		var s *snapshot
		if s, err = c.fresh(ctx); err != nil {
			return err
		}
		err = job(s)
		if busy, ok := errors.AsType[*store.BusyError](err); ok {
			if err := c.await(ctx, busy.Stored); err != nil {
				return err
			}
		} else if errors.Is(err, store.ErrStale) {
			if _, err := c.recover(ctx, s, err); err != nil {
				return err
			}
		} else if !errors.Is(err, errRaced) && !errors.Is(err, store.ErrLost) {
			return err
		}
	}
	return err
}
