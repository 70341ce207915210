package relkey

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/storage/catalog"
)

// Relation leads from each row of a table of A to some rows of a table of B. Make
// one with [OneToMany] or [ManyToMany]. Its keys are primary keys, which must have
// one column each.
type Relation[A, B any] struct{ path path }

// path is a Relation without its types. Each row of the table via pairs the key of
// a near row with that of a far row. In a one-to-many relation via is the table
// of the many, and one of the two columns is its own primary key.
type path struct {
	near, far end
	via       *source
}

// end is one side of a relation.
type end struct {
	source *source
	// key is the table's primary key, and column the one in via that holds its values.
	key, column string
	// isVia says that this is the side of the many in a one-to-many relation.
	isVia bool
}

// OneToMany returns the relation from parents to the children that hold their key
// in a column. That column should have the option ref, which keeps it valid and
// gives it an index.
func OneToMany[A, B any](
	ctx context.Context, parents *Table[A], children *Table[B], column string,
) (*Relation[A, B], error) {
	connect := func(_ context.Context, _ *catalog.Catalog, p *path, near, far *schema.Table) error {
		p.via, p.near.column, p.far.column, p.far.isVia = p.far.source, column, p.far.key, true
		return checkReference(far, p.via.shape.NameIn(far, column), near)
	}
	return relate(ctx, "OneToMany", parents, children, connect)
}

// ManyToMany returns the relation whose pairs of keys are the rows of the table
// named link, in the given columns. If there is no such table it creates one, with
// foreign keys by which a deleted row takes its links along. Those cannot span groups
// or partitions: between such tables, define the link table first, without them.
//
// The options are for the link table: [WithBitmap], [WithIndex] and [WithMigration].
// A bitmap on bColumn speeds up HasAll and its kin, if A's keys are dense integers.
func ManyToMany[A, B any](
	ctx context.Context, a *Table[A], b *Table[B], link, aColumn, bColumn string, options ...TableOption,
) (*Relation[A, B], error) {
	s := settingsOf(options)
	s.Table, s.Struct = link, &mapping.Struct{}
	if s.err != nil || s.Options != (schema.Options{}) || s.Partitioning != nil || s.Checks != nil || s.PartialKeys != nil {
		return nil, fault.New(ErrInvalid,
			"ManyToMany takes only indexes and WithMigration; for more, define the link table first").InTable(link)
	}
	connect := func(ctx context.Context, cat *catalog.Catalog, p *path, near, far *schema.Table) error {
		if err := p.far.checkKey(); err != nil {
			return err
		}
		p.via, p.near.column, p.far.column = &source{db: a.source.db, name: link, shape: s.Struct}, aColumn, bColumn
		via, err := findOrCreate(ctx, cat, link, func() (schema.Definition, error) {
			def := mapping.LinkTable(link, [2]*schema.Table{near, far}, [2]string{aColumn, bColumn}, s.Indexes)
			def.Options.Group = near.Def.Options.Group
			return def, nil
		})
		if err == nil {
			err = checkReference(via, aColumn, near)
		}
		if err == nil {
			err = checkReference(via, bColumn, far)
		}
		if err == nil {
			_, err = via.Positions([]string{aColumn, bColumn})
		}
		if err == nil {
			err = s.complete(ctx, cat, via)
		}
		return err
	}
	return relate(ctx, "ManyToMany", a, b, connect)
}

func relate[A, B any](
	ctx context.Context, operation string, a *Table[A], b *Table[B],
	connect func(ctx context.Context, cat *catalog.Catalog, p *path, near, far *schema.Table) error,
) (*Relation[A, B], error) {
	if a.origin() == nil || b.origin() == nil {
		return nil, errZero
	} else if a.source.db != b.source.db {
		return nil, fault.New(ErrInvalid, "tables %s and %s belong to different DBs", a.source.name, b.source.name)
	}
	p := path{near: end{source: a.source}, far: end{source: b.source}}
	err := a.source.administer(ctx, operation, func(ctx context.Context, cat *catalog.Catalog) error {
		near, err := p.near.resolve(ctx, cat)
		if err != nil {
			return err
		}
		far, err := p.far.resolve(ctx, cat)
		if err == nil {
			// Children need no key of their own until the relation is used to name one.
			err = p.near.checkKey()
		}
		if err != nil {
			return err
		}
		return connect(ctx, cat, &p, near, far)
	})
	return orZero(&Relation[A, B]{p}, err)
}

func (e *end) resolve(ctx context.Context, cat *catalog.Catalog) (*schema.Table, error) {
	t, err := findTable(ctx, cat, e.source.name)
	if err != nil {
		return nil, err
	}
	if len(t.Def.PrimaryKey) == 1 {
		e.key = t.Def.PrimaryKey[0]
	}
	return t, nil
}

func (e *end) checkKey() error {
	if e.key == "" {
		return fault.New(ErrSchema, "this use of a relation needs a primary key of one column").InTable(e.source.name)
	}
	return nil
}

// checkReference makes sure that a column can hold the keys of a parent, and is not meant for others.
func checkReference(child *schema.Table, column string, parent *schema.Table) error {
	implied := schema.ForeignKey{Columns: []string{column}, Parent: parent.Name()}
	own, err := schema.Bind(bare(child), implied, bare(parent))
	if err != nil {
		return err
	}
	for _, fk := range child.Def.ForeignKeys {
		if from, _ := child.Positions(fk.Columns); !slices.Equal(from, own.From) {
			continue
		}
		to, _ := parent.Positions(fk.ParentColumns)
		if fk.Parent != parent.Name() || len(to) > 0 && !slices.Equal(to, own.To) {
			return fault.New(ErrSchema, "foreign key %s does not refer to the primary key of %s",
				fk.Name, parent.Name()).InColumn(child.Name(), column)
		}
	}
	return nil
}

// bare leaves out expiry and hash slots, which only a real foreign key minds.
func bare(t *schema.Table) *schema.Table {
	t = t.WithIndexes(t.Indexes)
	t.Def.Options.Expires, t.Def.Options.Group, t.Def.Partitioning, t.Tags = false, "", nil, nil
	return t
}

// Reverse returns the same relation, leading the other way.
func (r *Relation[A, B]) Reverse() *Relation[B, A] { return &Relation[B, A]{r.route().reverse()} }

// route lets a nil Relation give an error, as the zero Relation does.
func (r *Relation[A, B]) route() *path {
	if r == nil {
		return &path{}
	}
	return &r.path
}

func (p path) reverse() path { return path{p.far, p.near, p.via} }
