package store

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/script"
)

// featuresOf is a variable so that tests can give a table a feature that no fast path knows.
var featuresOf = script.FeaturesOf

type scriptKey struct {
	first  *table
	others string
	uses   script.Routine
	only   *schema.Index
}

// linkedScript is a script that is ready to be sent. Its tables are those that
// operations name, then those that cascades may reach.
type linkedScript struct {
	*conn.ScriptBatcher
	tables []*table
	// withWeights links it again with the whole tables of its collations, and is nil if it has them.
	withWeights func() (*linkedScript, error)
	// lacksWeights is set once it has met text that needs those.
	lacksWeights atomic.Bool
}

// current returns the script that a link gives, or the one that has taken its place.
func current(link func() (*linkedScript, error)) (*linkedScript, error) {
	s, err := link()
	if err == nil && s.lacksWeights.Load() {
		return s.withWeights()
	}
	return s, err
}

// outgrownBy reports whether a batch was refused for want of weights, and may be sent again.
func (s *linkedScript) outgrownBy(r *refusal) bool {
	if r.cause != "server" || s.withWeights == nil {
		return false
	}
	texts, _ := r.detail.AsStrSlice()
	if len(texts) == 0 || !strings.Contains(texts[0], script.LacksWeights) {
		return false
	}
	s.lacksWeights.Store(true)
	return true
}

// script returns the script for some routines on some tables, which it links once.
func (v *View) script(tables []*table, uses script.Routine, only *schema.Index) (*linkedScript, error) {
	key := scriptKey{first: tables[0], uses: uses, only: only}
	for _, t := range tables[1:] {
		key.others += t.field + "\x00"
	}
	v.mu.RLock()
	link := v.scripts[key]
	v.mu.RUnlock()
	if link != nil {
		return current(link)
	}
	v.mu.Lock()
	link = v.scripts[key]
	if link == nil {
		request := script.Request{Uses: uses, Only: only}
		// Jobs and followers count their calls, so none of theirs may need a second.
		request.Weights = v.job != nil || uses&(script.Stepwise|script.OpAdvance|script.OpLarge) != 0
		for _, t := range tables {
			request.Tables = append(request.Tables, v.forScript(t))
		}
		link = sync.OnceValues(func() (*linkedScript, error) { return v.link(request) })
		v.scripts[key] = link
	}
	v.mu.Unlock()
	return current(link)
}

func (v *View) link(request script.Request) (*linkedScript, error) {
	part := request.Tables[0].Def.Part
	request.Related = func(t *schema.Table) (related *script.Table, err error) {
		own := v.tables[t]
		if own.Busy {
			err = own.busy()
		}
		// A partition's foreign keys stay within its slot.
		if part > 0 {
			own = own.parts[part-1]
		}
		return v.forScript(own), err
	}
	source, reached, err := script.Link(request)
	if err != nil {
		return nil, err
	}
	var s *conn.Script
	switch {
	case !request.Uses.Writes():
		s = conn.NewReadScript(source)
	case v.job != nil:
		s = conn.NewScript(asJobStep(source))
	default:
		s = conn.NewScript(source)
	}
	var tables []*table
	for _, t := range reached {
		tables = append(tables, v.tables[t.Def])
	}
	revisions := mapped(tables, func(t *table) string { return t.Revision })
	linked := &linkedScript{ScriptBatcher: v.conn.ScriptBatcher(s, tables[0].guards, revisions), tables: tables}
	if !request.Weights {
		request.Weights = true
		linked.withWeights = sync.OnceValues(func() (*linkedScript, error) { return v.link(request) })
	}
	return linked, nil
}

func (v *View) forScript(t *table) *script.Table {
	out := &script.Table{
		Def: t.Table, Keys: t.keys, RevisionField: t.field, Hidden: t.Hidden, Features: t.features,
		Uniques: t.uniques, Parents: t.parents, Children: t.children,
	}
	out.Neighbours = mapped(v.neighbours(t), func(other *table) string { return other.field })
	if !t.Hidden && !v.oldFormat {
		out.Clock, out.ClockField = t.log.Clock, t.log.Field
		out.LogSettings = t.log.Settings()
	}
	if t.Frozen {
		out.Frozen = t.busy()
	}
	if t.physical != t {
		out.Physical = v.forScript(t.physical)
	}
	return out
}
