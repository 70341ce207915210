package schema

import (
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Kind names the Redis structure behind an index. Code that treats kinds differently
// asks for their Traits. Package storage/index says how to add one.
type Kind string

// The kinds of index. Their names are stored in the catalog.
const (
	Primary Kind = "primary" // the sorted set of all rows; never declared
	Unique  Kind = "unique"  // a string per value, holding the primary key
	Set     Kind = "set"     // a set of primary keys per value
	Sorted  Kind = "sorted"  // one sorted set in member order
	Score   Kind = "score"   // one sorted set in score order
	Geo     Kind = "geo"     // one sorted set of geohashes
	Bitmap  Kind = "bitmap"  // a bitmap of integer ids per value, in chunks
)

// FullText is a kind only in a definition. Its structure is a Set on the words of its columns.
const FullText Kind = "fulltext"

var fullTextTraits = Traits{Kind: FullText, Keyword: "FULLTEXT", Method: "FULLTEXT"}

// Order is how an index arranges its entries, and so which conditions it serves.
type Order uint8

// The orders.
const (
	// Unordered entries are found by equality on all the index's columns.
	Unordered Order = iota
	// ByMember entries sort as text that encodes the columns and then the primary key.
	// They serve equality on leading columns, a range on the next, and ORDER BY.
	ByMember
	// ByScore entries have their one column as the score. They serve ranges and ORDER BY on it.
	ByScore
	// ByLocation entries have a geohash as the score. They serve searches by distance.
	ByLocation
	// Unsearched entries are those of a mirror, which serves no condition.
	Unsearched
)

// Traits are the facts about a kind of index that every layer may go by.
type Traits struct {
	Kind Kind

	// Tag declares the kind in a struct tag.
	Tag string
	// Keyword comes before KEY in SQL, and Method is the index type that SQL knows it by.
	Keyword, Method string
	// inComment is set if SQL has no words for the kind, so that the index's comment names it.
	inComment bool
	// takes, if set, limits the kind to one column of the types that it accepts, as rule says.
	takes func(value.Type) bool
	rule  string

	// Unique is set if at most one row has each value.
	Unique bool
	// HoldsNull is set if a row with NULL in one of the columns has an entry.
	HoldsNull bool
	Order     Order
	// MemberCost is what set algebra pays for an entry, where a member of a set costs 1.
	MemberCost float64

	// RedisType is the type of the index's keys, and KeyPrefix starts their names after the table's.
	RedisType, KeyPrefix string
	// PerValue is set if each value has a key of its own. Else the index is one key.
	PerValue bool
	// Chunked is set if such a key only lists chunks, which are strings with a bit per row.
	Chunked bool
}

// kinds lists every kind: Primary, and then those that a definition may declare.
var kinds = [...]Traits{
	{
		Kind: Primary, Method: "BTREE",
		Unique: true, Order: ByMember,
		RedisType: "zset", KeyPrefix: "##rows",
	},
	{
		Kind: Unique, Tag: "unique", Keyword: "UNIQUE", Method: "BTREE",
		Unique:    true,
		RedisType: "string", PerValue: true,
	},
	{
		Kind: Set, Tag: "set", Method: "HASH",
		HoldsNull: true, MemberCost: 1,
		RedisType: "set", PerValue: true,
	},
	{
		Kind: Sorted, Tag: "index", Method: "BTREE",
		HoldsNull: true, Order: ByMember,
		RedisType: "zset", KeyPrefix: "#by:",
	},
	{
		Kind: Score, Tag: "score", Method: "BTREE", inComment: true,
		takes:     func(t value.Type) bool { return t.Kind() != value.KindText && t.Kind() != value.KindBytes },
		rule:      "a score index takes one number, date or time column",
		Order:     ByScore,
		RedisType: "zset", KeyPrefix: "#",
	},
	{
		Kind: Geo, Tag: "geo", Keyword: "SPATIAL", Method: "SPATIAL",
		takes:     func(t value.Type) bool { return t.Base == value.TypePoint },
		rule:      "a geo index takes one POINT column",
		Order:     ByLocation,
		RedisType: "zset", KeyPrefix: "#geo:",
	},
	{
		Kind: Bitmap, Tag: "bitmap", Method: "BTREE", inComment: true,
		takes:     func(value.Type) bool { return true },
		rule:      "a bitmap index takes one column; give each its own, and queries combine them",
		HoldsNull: true, MemberCost: 0.05,
		RedisType: "zset", KeyPrefix: "#bits:", PerValue: true, Chunked: true,
	},
}

var unknownKind Traits

// Traits returns the kind's traits, which must not be changed. An unknown kind has none set.
func (k Kind) Traits() *Traits {
	for i := range kinds {
		if kinds[i].Kind == k {
			return &kinds[i]
		}
	}
	for i := range mirrorKinds {
		if mirrorKinds[i].Kind == k {
			return &mirrorKinds[i]
		}
	}
	if k == FullText {
		return &fullTextTraits
	}
	return &unknownKind
}

// Traits returns the traits of the index's kind.
func (ix *Index) Traits() *Traits { return ix.Kind.Traits() }

// Groups reports whether the index has, for each value, a collection of its rows.
func (t *Traits) Groups() bool { return t.PerValue && !t.Unique }

// Ordered reports whether the index serves ranges and ORDER BY.
func (t *Traits) Ordered() bool { return t.Order == ByMember || t.Order == ByScore }

// Scored reports whether an entry's score comes from the row's value.
func (t *Traits) Scored() bool { return t.Order == ByScore || t.Order == ByLocation }

// DeclaredKinds returns the kinds that a definition may name.
func DeclaredKinds() []Kind {
	var out []Kind
	for i := 1; i < len(kinds); i++ {
		out = append(out, kinds[i].Kind)
	}
	return out
}

// KindOfTag returns the kind that a word in a struct tag declares, or "".
func KindOfTag(word string) Kind {
	for _, kind := range DeclaredKinds() {
		if kind.Traits().Tag == word {
			return kind
		}
	}
	return ""
}

// check refuses a kind that no definition may name.
func (k Kind) check() *fault.Error {
	if k != Primary && k.Traits() != &unknownKind {
		return nil
	}
	var known []string
	for _, kind := range DeclaredKinds() {
		known = append(known, string(kind))
	}
	last := len(known) - 1
	return fault.New(fault.ErrInvalid, "unknown index kind %q; use %s or %s",
		string(k), strings.Join(known[:last], ", "), known[last])
}
