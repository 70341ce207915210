package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// refusedEntry is an entry that this release cannot use: a later one wrote it, or it is
// damaged. It is never rewritten. Other tables go on, except that those on the other end
// of its foreign keys take no writes, which could break rules that only it knows.
type refusedEntry struct {
	// text is the entry as the catalog has it.
	text string
	// name is the table's SQL name, and parents are those of the tables that it refers to.
	name    string
	parents []string
	err     error
}

// needs returns the features of an entry's tables, in order.
func (e entry) needs() []string {
	var needs []string
	for _, t := range e.all() {
		needs = append(needs, t.Features()...)
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// readEntry decodes the entry under a stored name, or returns one that is refused.
func (c *Catalog) readEntry(stored, text string) entry {
	e, err := decodeEntry(text)
	if err == nil {
		return e
	}
	// These few fields are all that must stay the same in every release.
	var outline struct {
		Table struct {
			Definition struct {
				Name        string
				ForeignKeys []struct{ Parent string } `json:"foreign_keys"`
			}
		}
	}
	_ = json.Unmarshal([]byte(text), &outline) // It takes what it can.
	r := &refusedEntry{text: text, name: cmp.Or(outline.Table.Definition.Name, strings.TrimPrefix(stored, viewMark))}
	for _, fk := range outline.Table.Definition.ForeignKeys {
		r.parents = append(r.parents, fk.Parent)
	}
	if errors.Is(err, fault.ErrDamaged) {
		r.err = fault.New(fault.ErrDamaged, "field %q of %q is not a table's definition: %v", fieldOf(stored), c.space.Catalog(), err).InTable(r.name)
	} else {
		r.err = fault.New(fault.ErrUnsupported, "its definition needs a later release (%v); upgrade relkey", err).InTable(r.name)
	}
	return entry{refused: r}
}

// decodeEntry fails with fault.ErrDamaged for what no release writes.
func decodeEntry(stored string) (entry, error) {
	var listed struct{ Needs []string }
	if err := json.Unmarshal([]byte(stored), &listed); err != nil {
		return entry{}, fault.New(fault.ErrDamaged, "%v", err)
	}
	if err := checkFeatures(listed.Needs); err != nil {
		return entry{}, err
	}
	var e entry
	if err := json.Unmarshal([]byte(stored), &e); err != nil {
		return entry{}, err
	}
	if slices.Contains(e.Remains, nil) {
		return entry{}, fault.New(fault.ErrDamaged, "a table is null")
	}
	if err := checkFeatures(e.needs()); err != nil {
		return entry{}, err
	}
	// The next change would erase whatever does not survive being written again.
	if again := e.encode(); again != stored {
		if path := missingField(parseJSON(stored), parseJSON(again)); path != "" {
			return entry{}, fmt.Errorf("unknown field %s", path[len("."):])
		}
	}
	return e, nil
}

func checkFeatures(needs []string) error {
	for _, name := range needs {
		if !schema.HasFeature(name) {
			return fmt.Errorf("unknown feature %q", name)
		}
	}
	return nil
}

// parseJSON is for text that is known to be JSON.
func parseJSON(text string) (tree any) {
	_ = json.Unmarshal([]byte(text), &tree)
	return tree
}

// missingField returns the path of a field that one JSON tree has and another lacks, or "".
func missingField(whole, part any) string {
	switch whole := whole.(type) {
	case map[string]any:
		others, _ := part.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(whole)) {
			other, found := others[name]
			if path := missingField(whole[name], other); !found {
				return "." + name
			} else if path != "" {
				return "." + name + path
			}
		}
	case []any:
		others, _ := part.([]any)
		for i := range min(len(whole), len(others)) {
			if path := missingField(whole[i], others[i]); path != "" {
				return "." + strconv.Itoa(i) + path
			}
		}
	}
	return ""
}

// refusals returns the errors of the refused tables, by their names.
func (es entries) refusals() map[string]error {
	out := map[string]error{}
	for _, e := range es {
		if e.refused != nil {
			out[e.refused.name] = e.refused.err
		}
	}
	return out
}

// unwritable returns why a table must not change, if it shares a foreign key with a refused one.
func (es entries) unwritable(t *schema.Table) error {
	for _, e := range es {
		r := e.refused
		if r == nil || t == nil {
			continue
		}
		refersToIt := func(fk schema.ForeignKey) bool { return fk.Parent == r.name }
		if slices.Contains(r.parents, t.Name()) || slices.ContainsFunc(t.Def.ForeignKeys, refersToIt) {
			return fmt.Errorf("table %s cannot be changed, because it shares a foreign key with %w", t.Name(), r.err)
		}
	}
	return nil
}

// checkRefused fails a change that touches a refused entry, its name or its neighbours.
func (d *draft) checkRefused() error {
	before := d.base.entries
	refusals := before.refusals()
	if len(refusals) == 0 {
		return nil
	}
	for stored, was := range before {
		if was.refused != nil && (d.entries[stored].refused == nil || len(d.entries[stored].all()) > 0) {
			return was.refused.err
		}
	}
	for stored, now := range d.entries {
		was := before[stored]
		if now.Table == was.Table && now.Load == was.Load {
			continue
		}
		for _, t := range now.all() {
			if err := cmp.Or(refusals[t.Name()], before.unwritable(t)); err != nil {
				return err
			}
		}
		if err := before.unwritable(was.Table); err != nil {
			return err
		}
	}
	return nil
}
