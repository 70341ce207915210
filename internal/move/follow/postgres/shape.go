package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	reader "github.com/relkey/relkey/internal/move/transfer/postgres"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

//go:embed shape.sql
var shapeQuery string

// shape is the followed tables as the catalog describes them. PostgreSQL does not
// stream DDL, so a follower finds it by comparing shapes.
type shape struct {
	// System tells this server, and its history since the last failover, from others.
	System string
	Tables []relation
}

// relation is a row of shape.sql.
type relation struct {
	Schema, Name string
	OID, File    uint32
	// Width counts the columns that the table has ever had.
	Width                                 int
	Readable, Unlogged, Full, Partitioned bool `json:",omitempty"`
	// Filtered says that row security applies to the user, and GeneratedIdentity that the
	// server forbids the generated column in the replica identity.
	Filtered, GeneratedIdentity bool `json:",omitempty"`
	// Key is the columns that identify a row in the stream.
	Key []string `json:",omitempty"`
	// Strays are partitions that do not share the table's key, and Deferrable names unique constraints.
	Strays, Deferrable []string `json:",omitempty"`
	// Lean are the partitions that log less of an old row than the table's identity FULL says.
	Lean                           []string `json:",omitempty"`
	Partitions, Published, Indexes string   `json:",omitempty"`
	Columns                        []column
}

type column struct {
	Name, Version string
	Number        int
	Generated     bool `json:",omitempty"`
	// Missing is the value in the rows that are older than the column.
	Missing *string `json:",omitempty"`
	// Type comes from the reader of definitions, not from shape.sql.
	Type reader.Type
}

func (r *relation) name() stage.Name {
	if r.Schema == "public" {
		return stage.Name{Table: r.Name}
	}
	return stage.Name{Schema: r.Schema, Table: r.Name}
}

func (r *relation) quoted() string { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

// streamed returns the columns that changes carry.
func (r *relation) streamed() []column {
	return slices.DeleteFunc(slices.Clone(r.Columns), func(c column) bool { return c.Generated })
}

// identified reports whether publishing the table leaves its UPDATE and DELETE working.
func (r *relation) identified() bool {
	return r.Strays == nil && !r.GeneratedIdentity && (r.Key != nil || r.Full && !r.Partitioned)
}

func (r *relation) hasGenerated() bool { return len(r.streamed()) < len(r.Columns) }

func (r *relation) generatedKey() bool {
	return slices.ContainsFunc(r.Columns, func(c column) bool { return c.Generated && slices.Contains(r.Key, c.Name) })
}

func readRelations(ctx context.Context, conn *pgconn.PgConn, publication string, selects func(stage.Name) bool) ([]relation, error) {
	rows, err := query(ctx, conn, shapeQuery, publication)
	var relations []relation
	for i := 0; err == nil && i < len(rows); i++ {
		var r relation
		err = json.Unmarshal([]byte(rows[i][0]), &r)
		if err == nil && selects(r.name()) {
			relations = append(relations, r)
		}
	}
	return relations, err
}

// read stages the tables that the connection's transaction sees, as the stream will
// describe them. A nil tick leaves out the rows.
func (s *Source) read(ctx context.Context, conn *pgconn.PgConn, publication string, set *stage.Set, tick func() error) ([]relation, error) {
	relations, err := readRelations(ctx, conn, publication, set.Wants)
	if err != nil {
		return nil, err
	}
	types, err := reader.ReadSnapshot(ctx, set, conn, s.name, tick)
	for i := 0; err == nil && i < len(relations); i++ {
		r := &relations[i]
		for j := range r.Columns {
			r.Columns[j].Type = types[r.name()][r.Columns[j].Name]
		}
		if staged := set.Exact(r.name()); staged != nil {
			err = staged.Alter(r.adjust)
		}
	}
	return relations, err
}

// adjust makes a definition one that holds after each single change: its key is the
// one that the stream has, and what may be broken inside a transaction is not unique.
func (r *relation) adjust(def *schema.Definition) error {
	key := r.Key
	if r.generatedKey() {
		key = nil
	}
	if def.PrimaryKey != nil && !slices.Equal(def.PrimaryKey, key) {
		def.Indexes = append(def.Indexes, schema.IndexDef{Name: r.Name + "_pkey", Kind: schema.Sorted, Columns: def.PrimaryKey})
	}
	def.PrimaryKey = key
	for i := range def.Indexes {
		if ix := &def.Indexes[i]; ix.Kind == schema.Unique && slices.Contains(r.Deferrable, ix.Name) {
			ix.Kind = schema.Set
		}
	}
	for _, c := range r.Columns {
		if c.Generated {
			def.Columns = slices.DeleteFunc(def.Columns, func(own schema.Column) bool { return own.Name == c.Name })
			def.Indexes = slices.DeleteFunc(def.Indexes, func(ix schema.IndexDef) bool { return ix.Reads(c.Name) })
			def.ForeignKeys = slices.DeleteFunc(def.ForeignKeys, func(fk schema.ForeignKey) bool { return slices.Contains(fk.Columns, c.Name) })
		}
	}
	return nil
}

// changes reports whether tables have gained or lost columns or indexes, and fails
// with a *feed.ResyncError at any other difference.
func changes(before, after []relation) (changed bool, err error) {
	if !slices.EqualFunc(before, after, func(a, b relation) bool { return a.OID == b.OID && a.name() == b.name() }) {
		return false, feed.Resync("a table was created, dropped or renamed")
	}
	for i := range before {
		was, is := before[i], after[i]
		kept, added := 0, 0
		for _, c := range is.Columns {
			at := slices.IndexFunc(was.Columns, func(old column) bool { return old.Name == c.Name })
			switch {
			case at < 0 && c.Number > was.Width:
				added++
			case at < 0 || was.Columns[at].Number != c.Number || was.Columns[at].Version != c.Version:
				return false, feed.Resync("the column %s of table %s has changed", c.Name, is.name())
			default:
				kept++
			}
		}
		// A new file means that each row may have got a value of its own.
		if added != is.Width-was.Width || added > 0 && (is.File != was.File || is.Partitioned) {
			return false, feed.Resync("table %s has new columns whose values are not in the stream", is.name())
		}
		changed = changed || added > 0 || kept < len(was.Columns) || was.Indexes != is.Indexes
		is.Columns, is.Width, is.File, is.Indexes, is.Deferrable = was.Columns, was.Width, was.File, was.Indexes, was.Deferrable
		if !reflect.DeepEqual(was, is) {
			return false, feed.Resync("the key, the partitions, the rights or the publication of table %s have changed", is.name())
		}
	}
	return changed, nil
}

// redefine returns a table's new definition. The columns that stay keep the types
// that their values have widened them to.
func (r *relation) redefine(old, def schema.Definition) (schema.Definition, error) {
	def.Name = old.Name
	for i := range def.Columns {
		own := &def.Columns[i]
		c := r.Columns[slices.IndexFunc(r.Columns, func(c column) bool { return c.Name == own.Name })]
		if at := slices.IndexFunc(old.Columns, func(was schema.Column) bool { return was.Name == c.Name }); at >= 0 {
			*own = old.Columns[at]
			continue
		}
		// The copy gives the rows that exist the default, which must be what they have in the source.
		same := c.Missing == nil && own.Default == nil && !own.DefaultNow && !own.Auto && own.DefaultExpression == nil
		if c.Missing != nil && own.Default != nil {
			v, err := decode(c.Type, own.Type, *c.Missing)
			same = err == nil && own.Type.Format(v) == *own.Default
		}
		if !same {
			return def, feed.Resync("the new column %s of table %s has values that are not in the stream", c.Name, r.name())
		}
	}
	return def, nil
}
