package relkey

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
)

// Define returns the named table with rows of the struct type T, and creates it if
// there is none. Call it once, when the program starts.
//
// A table that exists, whoever made it, must hold what T and the options declare,
// and may have more. A mismatch is an ErrSchema that names the field; see
// [WithMigration].
//
// Each exported field is a column, also in embedded structs. Its tag gives the
// column's name, by default the field's in snake_case, and then options:
//
//	relkey:"-"        not a column
//	pk                the primary key, or a part of it
//	auto              zero is replaced by the next id; in a UUID or a string, by a new UUIDv7
//	unique            no two rows have one value; see Table.By
//	index             a sorted index: equality, ranges, prefixes and order
//	set               a set of rows for each value, or for each element of a slice
//	bitmap            as set, for dense integer primary keys; see [WithBitmap]
//	score             a sorted set by number or time: ranges, order and Table.Rank
//	geo               an index on a Point, for Within and Query.Nearest
//	fulltext          an index of its words, for Match; see [WithFullText]
//	ref=TABLE         a foreign key to that table's primary key
//	ondelete=ACTION   restrict (the default), cascade or setnull
//	nocase            text compares without regard to case and accents
//	nullzero          the zero value is stored as NULL, and NULL counts as zero
//	json              stored as JSON, whatever its type
//	created           a zero time is replaced by the time of the insert
//	updated           as created, and set to the time of each change
//	type=TYPE         the SQL type, such as varchar(40) or decimal(12,2)
//	default=VALUE     the value in rows that are written without this field
//	was=NAME          the name that the column may still have; calls take both
//
// Pointers and database/sql's Null types can be NULL. A time.Time is stored in
// UTC, cut to microseconds. Types with Value and Scan, or MarshalText and
// UnmarshalText, convert themselves. Other structs, maps and slices are JSON.
func Define[T any](ctx context.Context, db *DB, name string, options ...TableOption) (*Table[T], error) {
	return newTable[T](ctx, db, "Define", name, settingsOf(options))
}

func settingsOf(options []TableOption) *tableSettings {
	settings := &tableSettings{create: true}
	for _, option := range options {
		if option.apply != nil {
			option.apply(settings)
		}
	}
	return settings
}

// Bind is Define for a table that must exist: it never creates or changes one. T
// may have just some of its columns, and its tags need only name them.
func Bind[T any](ctx context.Context, db *DB, name string) (*Table[T], error) {
	return newTable[T](ctx, db, "Bind", name, &tableSettings{Declaration: mapping.Declaration{TagsOnly: true}})
}

// TableOption declares what the tags of a struct cannot.
type TableOption struct{ apply func(*tableSettings) }

type tableSettings struct {
	mapping.Declaration
	create, migrate bool
	err             *fault.Error
}

// Layout is how a table keeps each row in Redis. No answer depends on it.
type Layout string

// The layouts.
const (
	// LayoutHash is a hash for each row. It is the default.
	LayoutHash Layout = "hash"
	// LayoutJSON is a JSON object for each row.
	LayoutJSON Layout = "json"
	// LayoutColumns is a string for each value.
	LayoutColumns Layout = "columns"
	// LayoutLink is for two columns that form pairs: a set for each value of
	// either. Without a primary key, a pair may be repeated.
	LayoutLink Layout = "link"
)

// WithLayout chooses the table's layout.
func WithLayout(layout Layout) TableOption {
	return TableOption{func(s *tableSettings) { s.Options.Layout = schema.Layout(layout) }}
}

// WithNamedKeys puts the primary key's name into row keys: book:book_id:5 for book:5.
func WithNamedKeys() TableOption {
	return TableOption{func(s *tableSettings) { s.Options.Named = true }}
}

// WithIndex declares a sorted index on several columns. It serves conditions and
// orders on its leading columns. Those may be members of JSON columns, such as "address.city".
func WithIndex(columns ...string) TableOption { return withIndex(schema.Sorted, columns) }

// WithUnique declares that no two rows have the same values in these columns.
func WithUnique(columns ...string) TableOption { return withIndex(schema.Unique, columns) }

// WithBitmap declares a bitmap index: for each value of the column, a bit for each
// id. It combines conditions, counts, and pages by id faster than a set, and suits
// values that many rows with close ids share. The id is the primary key, or in a
// link table the other column, and must be an integer.
func WithBitmap(column string) TableOption { return withIndex(schema.Bitmap, []string{column}) }

func withIndex(kind schema.Kind, columns []string) TableOption {
	index := schema.IndexDef{Kind: kind, Columns: slices.Clone(columns)}
	return TableOption{func(s *tableSettings) { s.Indexes = append(s.Indexes, index) }}
}

// WithExpiry lets rows be given a time to live; see [ExpireIn]. An expired row is
// never returned or counted, and its unique values are free.
func WithExpiry() TableOption {
	return TableOption{func(s *tableSettings) { s.Options.Expires = true }}
}

// WithTTL is WithExpiry that also gives each new row this time to live. That is the
// table's, so when a migration or ALTER TABLE changes it, every program follows.
func WithTTL(ttl time.Duration) TableOption {
	return TableOption{func(s *tableSettings) {
		s.Options.Expires, s.Options.TTL = true, ttl
		if ttl < time.Millisecond {
			s.err = fault.New(ErrInvalid, "the time to live must be at least 1ms, not %v", ttl)
		}
	}}
}

// WithMigration lets Define change an existing table to suit T and the options. It adds
// columns, indexes, checks and foreign keys, widens types, allows NULL, and sets defaults and
// the time to live. Others go on writing meanwhile.
//
// It never drops or narrows anything, nor brings back what the table has dropped or
// replaced, so an older program leaves the table as it is. ALTER TABLE does those.
func WithMigration() TableOption {
	return TableOption{func(s *tableSettings) { s.migrate = true }}
}

// WithNewColumns tells a migration that these columns are additions. Without it, a new
// field is refused as a possible rename if T leaves out a column.
func WithNewColumns(columns ...string) TableOption {
	columns = slices.Clone(columns)
	return TableOption{func(s *tableSettings) { s.NewColumns = append(s.NewColumns, columns...) }}
}

func newTable[T any](ctx context.Context, db *DB, operation, name string, s *tableSettings) (*Table[T], error) {
	if db == nil {
		return nil, fault.New(ErrInvalid, "the DB is nil").InTable(name)
	}
	if s.err != nil {
		return nil, s.err.InTable(name)
	}
	var err error
	s.Table = name
	s.Struct, err = mapping.Examine(name, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	if s.create {
		// Bind still gives access to a table that is there, so that its rows can be rescued.
		if err := (*core.DB)(db).Conn().RefuseEviction(ctx, conn.EvictsAll, "tables"); err != nil {
			return nil, err
		}
	}
	src := &source{db: (*core.DB)(db), name: name, shape: s.Struct}
	if err := src.administer(ctx, operation, s.establish); err != nil {
		return nil, err
	}
	return &Table[T]{source: src}, nil
}

// establish makes sure that the table exists and has all that is declared.
func (s *tableSettings) establish(ctx context.Context, cat *catalog.Catalog) error {
	create := s.Definition
	if !s.create {
		create = nil
	}
	t, err := findOrCreate(ctx, cat, s.Table, create)
	if err != nil {
		return err
	}
	return s.complete(ctx, cat, t)
}

// complete adds to a table what is declared and missing, if migration is allowed.
func (s *tableSettings) complete(ctx context.Context, cat *catalog.Catalog, t *schema.Table) error {
	gaps, err := s.Compare(&t.Def)
	// Columns and indexes are added apart, since only then can both be done in place.
	// What the second stage lacks may show only after the first.
	for stage := range gaps {
		switch {
		case err != nil || len(gaps[stage])+len(gaps[0]) == 0:
		case !s.migrate:
			err = gaps[stage][0].Missing
		default:
			extend := schema.Remembering(func(def *schema.Definition) error { return s.Extend(def, stage) })
			err = cat.Alter(ctx, s.Table, catalog.Options{}, extend)
			if errors.Is(err, mapping.ErrComplete) {
				err = nil // Another process has just done it.
			}
		}
	}
	return err
}

// findOrCreate returns a table as it is now. If there is none, it creates one, provided that define is not nil.
func findOrCreate(
	ctx context.Context, cat *catalog.Catalog, name string, define func() (schema.Definition, error),
) (*schema.Table, error) {
	if _, err := cat.Refresh(ctx); err != nil {
		return nil, err
	}
	t, err := findTable(ctx, cat, name)
	if define == nil || !errors.Is(err, ErrSchema) {
		return t, err
	}
	def, err := define()
	if err == nil {
		err = cat.Create(ctx, def, catalog.Options{})
	}
	if err != nil && !errors.Is(err, ErrDuplicate) {
		return nil, err
	}
	// Whoever won a race to create it, the table is there now.
	t, missing := findTable(ctx, cat, name)
	if missing != nil && err != nil {
		return nil, err
	}
	return t, missing
}
