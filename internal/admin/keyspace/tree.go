package keyspace

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxBranches is how many different segments may follow a prefix before they
	// count as values. It keeps a Tree small however many keys go in.
	maxBranches = 64
	// maxDepth is the most segments that a name is cut into.
	maxDepth = 32
	// minAlike is how many segments with the same keys below them count as values.
	minAlike = 3

	anyNumber = "<n>"
	anyID     = "<id>"
	anyText   = "<s>"
)

var (
	number = regexp.MustCompile(`^-?\d+$`)
	hexID  = regexp.MustCompile(`^[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}$`)
	// hashTag has the start of a tag, and the end of a partition's.
	hashTag = regexp.MustCompile(`^(\{[^}]*?)(:\d+/\d+\.\w+)?}:`)
)

// Totals add up keys.
type Totals struct {
	Keys, Bytes int64
	// Expiring counts the keys that have a TTL.
	Expiring int64
	// Estimated says that Bytes is not exact.
	Estimated bool
}

func (t *Totals) add(key Key) {
	t.Keys++
	t.Bytes += key.Bytes
	t.Estimated = t.Estimated || key.Estimated
	if key.Expires {
		t.Expiring++
	}
}

// Branch is the keys of one pattern and type.
type Branch struct {
	Pattern, Type string
	Totals
}

// Tree folds key names, cut at their colons, into patterns such as user:<n>:name.
// The zero value is empty.
type Tree struct {
	children map[string]*Tree
	types    map[string]*Totals
	// folded is set once the segments after this prefix count as values.
	folded bool
}

// Add counts a key.
func (t *Tree) Add(key Key) {
	// First segments, after any hash tag, name applications and tables, of which there can be many.
	limit := maxBranches * maxBranches
	for depth, segment := range segmentsOf(key.Name) {
		if number.MatchString(segment) {
			segment = anyNumber
		} else if hexID.MatchString(segment) {
			segment = anyID
		}
		if !t.folded && len(t.children) >= limit {
			t.fold()
		}
		if depth > 0 || !strings.HasPrefix(segment, "{") {
			limit = maxBranches
		}
		t = t.child(segment)
	}
	t.totals(key.Type).add(key)
}

// segmentsOf cuts a name at its colons. A leading hash tag stays whole, and is the same for all partitions.
func segmentsOf(name string) []string {
	tag := hashTag.FindStringSubmatch(name)
	if tag == nil {
		return strings.SplitN(name, ":", maxDepth)
	}
	if tag[2] != "" {
		tag[1] += ":<partition>"
	}
	return append([]string{tag[1] + "}"}, strings.SplitN(name[len(tag[0]):], ":", maxDepth-1)...)
}

// structural reports whether a segment is a placeholder or one of relkey's own names.
func structural(segment string) bool {
	return segment == anyNumber || segment == anyID || strings.HasPrefix(segment, "#")
}

func (t *Tree) child(segment string) *Tree {
	if _, kept := t.children[segment]; t.folded && !kept && (!structural(segment) || len(t.children) > 2*maxBranches) {
		segment = anyText
	}
	if t.children == nil {
		t.children = map[string]*Tree{}
	}
	if t.children[segment] == nil {
		t.children[segment] = &Tree{}
	}
	return t.children[segment]
}

func (t *Tree) totals(kind string) *Totals {
	if t.types == nil {
		t.types = map[string]*Totals{}
	}
	if t.types[kind] == nil {
		t.types[kind] = &Totals{}
	}
	return t.types[kind]
}

// fold merges the children that look like values. One that has many keys below it is a name.
func (t *Tree) fold() {
	var values []string
	for segment, child := range t.children {
		if !structural(segment) && child.size() < maxBranches/4 {
			values = append(values, segment)
		}
	}
	t.folded = true
	t.join(values)
}

func (t *Tree) join(segments []string) {
	for _, segment := range segments {
		child := t.children[segment]
		delete(t.children, segment)
		t.child(anyText).merge(child)
	}
}

func (t *Tree) size() (keys int64) {
	for _, totals := range t.types {
		keys += totals.Keys
	}
	for _, child := range t.children {
		keys += child.size()
	}
	return keys
}

func (t *Tree) merge(other *Tree) {
	for kind, totals := range other.types {
		own := t.totals(kind)
		own.Keys, own.Bytes, own.Expiring = own.Keys+totals.Keys, own.Bytes+totals.Bytes, own.Expiring+totals.Expiring
		own.Estimated = own.Estimated || totals.Estimated
	}
	for segment, child := range other.children {
		t.child(segment).merge(child)
	}
	t.folded = t.folded || other.folded
	if len(t.children) > maxBranches {
		t.fold()
	}
}

// joinAlike merges, in a keyspace too small to fold by numbers, segments that each
// lead to the same single key: user:ann:id, user:bob:id and so on.
func (t *Tree) joinAlike() {
	alike := map[string][]string{}
	for segment, child := range t.children {
		child.joinAlike()
		below := child.branches("")
		if len(below) == 1 && below[0].Keys == 1 && below[0].Pattern != "" && !structural(segment) {
			alike[below[0].Pattern+below[0].Type] = append(alike[below[0].Pattern+below[0].Type], segment)
		}
	}
	for _, segments := range alike {
		if len(segments) >= minAlike {
			t.join(segments)
		}
	}
}

// Branches returns the patterns in order. Add no key afterwards.
func (t *Tree) Branches() (out []Branch) {
	for _, segment := range slices.Sorted(maps.Keys(t.children)) {
		// Below a namespace come the names of tables.
		if child := t.children[segment]; strings.HasPrefix(segment, "{") {
			for _, table := range child.children {
				table.joinAlike()
			}
		} else {
			child.joinAlike()
		}
		out = append(out, t.children[segment].branches(segment)...)
	}
	return out
}

func (t *Tree) branches(prefix string) (out []Branch) {
	for kind, totals := range t.types {
		out = append(out, Branch{prefix, kind, *totals})
	}
	slices.SortFunc(out, func(a, b Branch) int { return cmp.Compare(a.Type, b.Type) })
	for _, segment := range slices.Sorted(maps.Keys(t.children)) {
		out = append(out, t.children[segment].branches(prefix+":"+segment)...)
	}
	return out
}
