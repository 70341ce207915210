package follow

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer"
)

// adapt returns the definition that a source's table has in the copy. The source
// enforces foreign keys, so the copy keeps only their indexes, and with cascades
// those whose actions it must repeat.
func (f *Follower) adapt(source *schema.Definition, cascades bool) (schema.Definition, error) {
	def, was := source.Clone(), source.Options
	// The position moves with the rows, so all must be in its hash slot.
	def.Partitioning = nil
	def.Options = schema.Options{Follow: f.Name, Layout: was.Layout, Named: was.Named, Row: was.Row, Seq: was.Seq}
	for i := range def.Columns {
		// The source says what every value is.
		c := &def.Columns[i]
		c.OnUpdateNow, c.Auto = false, c.Auto && c.NotNull
	}
	leaveRulesToSource(&def)
	for i := 0; !cascades && i < len(def.ForeignKeys); i++ {
		def.ForeignKeys[i].OnDelete, def.ForeignKeys[i].OnUpdate = schema.Restrict, schema.Restrict
	}
	t, err := schema.Resolve(def)
	if err != nil {
		return def, err
	}
	def = transfer.Bare(&t.Def)
	// In a link table a row's number among its copies changes, so it cannot be remembered.
	def.Options.Layout = t.Layout
	if t.Layout == schema.Link && t.Keyless() {
		def.Options.Layout = schema.Hash
	}
	for _, fk := range def.ForeignKeys {
		columns, _ := t.Positions(fk.Columns)
		if ix := t.Finder(columns); ix != t.Primary && t.Layout != schema.Link && !hasIndex(&def, ix.Name) {
			def.Indexes = append(def.Indexes, schema.IndexDef{Name: ix.Name, Kind: schema.Sorted, Columns: fk.Columns})
		}
	}
	def.ForeignKeys = slices.DeleteFunc(def.ForeignKeys, func(fk schema.ForeignKey) bool {
		return fk.OnDelete == schema.Restrict && fk.OnUpdate == schema.Restrict
	})
	return def, nil
}

func sameDefinition(a, b *schema.Definition) bool {
	// Definitions hold nothing that JSON cannot.
	x, _ := json.Marshal(transfer.Bare(a))
	y, _ := json.Marshal(transfer.Bare(b))
	return string(x) == string(y)
}

func hasIndex(def *schema.Definition, name string) bool {
	return slices.ContainsFunc(def.Indexes, func(ix schema.IndexDef) bool { return ix.Name == name })
}

// merge returns the source's new definition with the stored names of the live
// table, and with the indexes that only that has, as far as they still fit.
func (f *Follower) merge(source, live *schema.Definition) schema.Definition {
	def := source.Clone()
	for i := range def.Columns {
		if at := slices.IndexFunc(live.Columns, func(c schema.Column) bool { return c.Name == def.Columns[i].Name }); at >= 0 {
			def.Columns[i].Stored = live.Columns[at].Stored
		}
	}
	before := &schema.Definition{}
	for i := range f.checkpoint.manifest.Tables {
		if t := &f.checkpoint.manifest.Tables[i]; t.Def.Name == def.Name {
			before = &t.Def
		}
	}
	for _, ix := range live.Indexes {
		if ix.Kind == schema.Unique || hasIndex(before, ix.Name) || hasIndex(source, ix.Name) {
			continue
		}
		def.Indexes = append(def.Indexes, ix)
		if _, err := schema.Resolve(def); err != nil {
			def.Indexes = def.Indexes[:len(def.Indexes)-1]
			f.Log.Warn("dropping an index that no longer fits", "table", def.Name, "index", ix.Name, "cause", err.Error())
		}
	}
	return def
}

// reshape gives a table the source's definition.
func (f *Follower) reshape(ctx context.Context, source *schema.Definition) error {
	return f.alter(ctx, source.Name, func(def *schema.Definition) { *def = f.merge(source, def) })
}

// redefine adds and drops columns and indexes where the stream has stopped for it.
func (f *Follower) redefine(ctx context.Context, change *feed.RedefinedError) error {
	if f.checkpoint.position.midway() {
		return feed.Resync("a definition changed inside a large transaction")
	}
	m := f.checkpoint.manifest
	m.Point, m.Tables = change.Point, change.Tables
	if err := f.checkpoint.forgetPosition(ctx, "a table's definition is being changed"); err != nil {
		return err
	}
	for i := range m.Tables {
		def, err := f.adapt(&m.Tables[i].Def, m.Cascades)
		m.Tables[i].Def = def
		if err == nil && !sameDefinition(&def, &f.checkpoint.manifest.Tables[i].Def) {
			f.Log.Info("changing a table's definition", "table", def.Name)
			err = f.reshape(ctx, &def)
		}
		if err != nil {
			return feed.Resync("the copy cannot take a new definition in place: %v", err)
		}
	}
	return f.checkpoint.settle(ctx, m)
}
