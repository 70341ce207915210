package catalog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/store"
)

// errRaced means that what a job had read from the catalog has changed, and it must start again.
var errRaced = fault.New(fault.ErrConflict, "another process is changing the same table's definition")

// draft is a change in the making.
type draft struct {
	base    *snapshot
	entries entries
	// empty is a key that must not exist, and unlink are keys that go with the change.
	empty  string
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
		d.endOvertakenAdoptions()
		d.entries.forgetFinishedWork()
		maps.DeleteFunc(d.entries, func(_ string, e entry) bool { return e.empty() })
		if _, err := c.preview(s, d.entries); err != nil {
			return nil, err
		}
		reply, err := c.conn.Run(ctx, commitScript, c.scriptKeys(), d.arguments(fenceOf(ctx)))
		if err != nil {
			return nil, err
		}
		if outcome, _ := reply.AsInt64(); outcome < 0 {
			return nil, store.ErrOvertaken
		} else if outcome > 0 {
			now, err := c.fresh(ctx)
			if err == nil {
				err = c.announce(ctx, s, now)
			}
			return now, err
		} else if d.empty != "" {
			break
		}
	}
	return nil, errRaced
}

// preview returns the view that entries would give, or why they do not fit together.
func (c *Catalog) preview(s *snapshot, es entries) (*store.View, error) {
	v, err := c.view(s, es)
	if err != nil {
		return nil, err
	}
	return v, v.CheckTemplates()
}

// arguments spells the draft for commit.lua.
func (d *draft) arguments(fence []string) []string {
	args := append([]string{d.base.version}, fence...)
	if d.empty != "" {
		args = append(args, "empty", d.empty, "")
	}
	for _, key := range d.unlink {
		args = append(args, "unlink", key, "")
	}
	before, after := d.base.entries.encode(), d.entries.encode()
	for _, field := range union(before, after) {
		if before[field] != after[field] {
			args = append(args, "catalog", field, after[field])
		}
	}
	before, after = d.base.entries.signatures(), d.entries.signatures()
	for _, field := range union(d.base.revisions, after) {
		if after[field] == "" {
			args = append(args, "version", field, "")
		} else if before[field] != after[field] || d.base.revisions[field] == "" {
			args = append(args, "version", field, newToken())
		}
	}
	if len(d.entries) > 0 {
		args = append(args, "version", versionField, "next")
	}
	return args
}

func union(a, b map[string]string) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	return slices.Compact(all)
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
		fields[formatField], fields[tablePrefix+stored] = format, text(e)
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

// again repeats a job that works from a fresh snapshot until no other change has come between.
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
		} else if !errors.Is(err, errRaced) {
			return err
		}
	}
	return err
}
