// Package schema describes tables. A Definition is what a user declared; Resolve
// checks it and decides how it is stored, giving a Table.
package schema

import (
	"encoding/json"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/value"
)

// Limits of a definition.
const (
	MaxColumns    = 1017
	MaxIndexes    = 64
	MaxKeyColumns = 32
	MaxNameLength = 255 // bytes
)

// Definition is a table as declared. Its JSON form is stored in the catalog.
type Definition struct {
	Name string `json:"name"`
	// Stored is the table's name in keys. Resolve fills it in, here and on columns
	// and indexes, and it then stays the same through every rename.
	Stored      string       `json:"stored"`
	Comment     string       `json:"comment,omitempty"`
	Columns     []Column     `json:"columns"`
	PrimaryKey  []string     `json:"primary_key,omitempty"`
	Indexes     []IndexDef   `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Checks      []Check      `json:"checks,omitempty"`
	Options     Options      `json:"options,omitzero"`
	// Partitioning is nil for a table in one hash slot.
	Partitioning *Partitioning `json:"partitioning,omitempty"`
	// Adopted says that other programs wrote some rows, whose values may be in another format than relkey's.
	Adopted bool `json:"adopted,omitempty"`
	// Spellings are by the stored names of columns. An adoption finds them, and they are never changed in place.
	Spellings map[string]Spelling `json:"spellings,omitempty"`
	// Collation is what SQL gives a text column that is added without one; nil is its usual default.
	Collation *value.Collation `json:"collation,omitempty"`
	// Owner is set in a temporary table: the token of the lease that keeps it alive.
	Owner string `json:"owner,omitempty"`
	// Retired is the table's past, and no part of its shape. Its records are never changed in place.
	Retired []Retired `json:"retired,omitempty"`
}

// Column is one column of a table.
type Column struct {
	Name    string     `json:"name"`
	Stored  string     `json:"stored"`
	Type    value.Type `json:"type"`
	NotNull bool       `json:"not_null,omitempty"`
	Auto    bool       `json:"auto,omitempty"`
	// Default is the default's stored text, or nil for NULL or no default.
	Default     *string `json:"default,omitempty"`
	DefaultNow  bool    `json:"default_now,omitempty"`
	OnUpdateNow bool    `json:"on_update_now,omitempty"`
	Comment     string  `json:"comment,omitempty"`
	// DefaultExpression gives each new row a default of its own.
	DefaultExpression *Expression `json:"default_expression,omitempty"`
	// Generated computes the column from the row. It is stored even if SQL calls it Virtual.
	Generated *Expression `json:"generated,omitempty"`
	Virtual   bool        `json:"virtual,omitempty"`
	// Check is the CHECK constraint in the column's own definition.
	Check *Expression `json:"check,omitempty"`
	// Hidden marks the column that Resolve adds to tell the rows of a keyless table apart.
	Hidden bool `json:"-"`
}

type columnFields Column

// columnJSON carries a binary default as base64, since JSON text cannot hold it.
type columnJSON struct {
	columnFields
	DefaultBytes []byte `json:"default_bytes,omitempty"`
}

// MarshalJSON writes the column so that any default survives.
func (c *Column) MarshalJSON() ([]byte, error) {
	out := columnJSON{columnFields: columnFields(*c)}
	if c.Default != nil && !utf8.ValidString(*c.Default) {
		out.Default, out.DefaultBytes = nil, []byte(*c.Default)
	}
	return json.Marshal(out)
}

// UnmarshalJSON reverses MarshalJSON.
func (c *Column) UnmarshalJSON(data []byte) error {
	var in columnJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*c = Column(in.columnFields)
	if in.DefaultBytes != nil {
		c.Default = new(string(in.DefaultBytes))
	}
	return nil
}

// IndexDef is an index as declared. Resolve names one that has no name.
type IndexDef struct {
	Name    string   `json:"name"`
	Stored  string   `json:"stored"`
	Kind    Kind     `json:"kind"`
	Columns []string `json:"columns"`
	// Parts is nil, or has an entry for each of Columns.
	Parts []KeyPart `json:"parts,omitempty"`
	// Where limits the index to the rows that meet it.
	Where *Expression `json:"where,omitempty"`
	// Parser splits the text of a FullText key.
	Parser fulltext.Parser `json:"parser,omitempty"`
	// Template overrides the default key name.
	Template string `json:"template,omitempty"`
	// Mirror, if set, is the kind of a second structure, and MirrorKey the template of its keys.
	Mirror    Kind   `json:"mirror,omitempty"`
	MirrorKey string `json:"mirror_key,omitempty"`
	// Member is a template for the members of the mirror or of a score index, in place of the bare primary key.
	Member  string `json:"member,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// Layout is how a row is kept.
type Layout string

// The layouts.
const (
	Hash    Layout = "hash"    // one hash per row
	JSON    Layout = "json"    // one JSON string per row
	Columns Layout = "columns" // one string per value
	Link    Layout = "link"    // no row keys: pairs in a sorted set, and a set per side
)

// Options are the storage choices of a table.
type Options struct {
	// Layout may be empty, which gives Link where the table qualifies and else Hash.
	Layout Layout `json:"layout,omitempty"`
	// Named puts the key columns' names into row keys.
	Named bool `json:"named,omitempty"`
	// Row and Seq override the key templates of rows and of the id counter.
	Row string `json:"row,omitempty"`
	Seq string `json:"seq,omitempty"`
	// Group moves the table to a hash slot that it shares with the tables of that group.
	Group string `json:"group,omitempty"`
	// Expires lets rows have a deadline. TTL, which implies it, gives each new row one.
	Expires bool          `json:"expires,omitempty"`
	TTL     time.Duration `json:"ttl_ns,omitempty"`
	// RedisExpiry, which also implies it, gives the key of a row that has a deadline a Redis TTL.
	RedisExpiry bool `json:"redis_expiry,omitempty"`
	// Retention and RetentionBytes raise the age and the size up to which the change log keeps entries.
	Retention      time.Duration `json:"retention_ns,omitempty"`
	RetentionBytes int64         `json:"retention_bytes,omitempty"`
	// Follow names the follower that alone may write the table.
	Follow string `json:"follow,omitempty"`
}

// Clone returns a copy that shares nothing with d that a caller may change.
func (d *Definition) Clone() Definition {
	out := *d
	out.Retired = slices.Clone(d.Retired)
	out.PrimaryKey = slices.Clone(d.PrimaryKey)
	if p := d.Partitioning; p != nil {
		out.Partitioning = &Partitioning{slices.Clone(p.Columns), p.Count}
	}
	out.Columns = slices.Clone(d.Columns)
	for i := range out.Columns {
		out.Columns[i].Type.Members = slices.Clone(out.Columns[i].Type.Members)
	}
	out.Indexes = slices.Clone(d.Indexes)
	for i := range out.Indexes {
		ix := &out.Indexes[i]
		ix.Columns, ix.Parts = slices.Clone(ix.Columns), slices.Clone(ix.Parts)
	}
	out.Checks = slices.Clone(d.Checks)
	out.ForeignKeys = slices.Clone(d.ForeignKeys)
	for i := range out.ForeignKeys {
		fk := &out.ForeignKeys[i]
		fk.Columns, fk.ParentColumns = slices.Clone(fk.Columns), slices.Clone(fk.ParentColumns)
	}
	return out
}
