package schema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// maxRetired bounds what a table remembers. The oldest is forgotten first.
const maxRetired = 1000

// Retired is something that a table had, and that a change has dropped or replaced. An
// older program still declares it, and its migration must not bring it back.
type Retired struct {
	Kind    RetiredKind `json:"kind"`
	Columns []string    `json:"columns,omitempty"`
	// Detail depends on Kind.
	Detail string      `json:"detail,omitempty"`
	Type   *value.Type `json:"type,omitempty"`
}

// RetiredKind says what was retired.
type RetiredKind string

// The kinds.
const (
	FormerColumn     RetiredKind = "column"      // Detail is its new name, if it was renamed
	FormerType       RetiredKind = "type"        // Type held values that the column no longer does
	FormerNullable   RetiredKind = "nullable"    // the column has become NOT NULL
	FormerDefault    RetiredKind = "default"     // Detail is its stored text, quoted
	FormerIndex      RetiredKind = "index"       // Detail is its Kind, and the shapes of its expressions
	FormerCheck      RetiredKind = "check"       // Detail is its name and its shape
	FormerForeignKey RetiredKind = "foreign key" // Detail is the parent table
	FormerTTL        RetiredKind = "ttl"         // Detail is the duration, which is 0s for ttl=rows
)

// Retired returns the record that dropping the index would leave.
func (ix *IndexDef) Retired() Retired {
	r := Retired{Kind: FormerIndex, Detail: string(ix.Kind)}
	for i, column := range ix.Columns {
		if e := ix.Part(i).Expression; e != nil {
			r.describe(strconv.Itoa(i), e)
		} else {
			r.Columns = append(r.Columns, column)
		}
	}
	if ix.Where != nil {
		r.describe("where", ix.Where)
	}
	return r
}

// Retired returns the record that dropping the check, or changing its condition, would leave.
func (c *Check) Retired() Retired {
	r := Retired{Kind: FormerCheck}
	r.describe(strings.ToLower(c.Name), c.Condition)
	return r
}

// describe adds an expression to a record: its columns, which may yet be renamed, and a
// digest of its shape, which is the tree without their names.
func (r *Retired) describe(place string, e *Expression) {
	r.Columns = append(r.Columns, e.Tree.ColumnNames()...)
	// Trees hold nothing that JSON cannot.
	shape, _ := json.Marshal(e.Tree.MapColumns(func(string) Node { return Node{Op: OpColumn} }))
	digest := sha256.Sum256(shape)
	r.Detail = strings.TrimSpace(fmt.Sprintf("%s %s %x", r.Detail, place, digest[:8]))
}

// Retired returns the record that dropping the foreign key would leave.
func (fk *ForeignKey) Retired() Retired {
	return Retired{Kind: FormerForeignKey, Columns: slices.Clone(fk.Columns), Detail: fk.Parent}
}

// RetiredTTL returns the record that replacing the options' expiry would leave.
func (o *Options) RetiredTTL() Retired { return Retired{Kind: FormerTTL, Detail: o.TTL.String()} }

// RetiredDefault returns the record that replacing a column's default would leave.
func RetiredDefault(column, text string) Retired {
	return Retired{Kind: FormerDefault, Columns: []string{column}, Detail: strconv.Quote(text)}
}

// About reports whether r is of this kind, and for just this column.
func (r Retired) About(kind RetiredKind, column string) bool {
	return r.Kind == kind && len(r.Columns) == 1 && strings.EqualFold(r.Columns[0], column)
}

func (r Retired) equal(other Retired) bool {
	sameType := r.Type == other.Type || r.Type != nil && other.Type != nil && r.Type.Equal(*other.Type)
	return r.Kind == other.Kind && r.Detail == other.Detail && sameType &&
		slices.EqualFunc(r.Columns, other.Columns, strings.EqualFold)
}

// HasRetired reports whether the table once had something. It may have it again.
func (d *Definition) HasRetired(r Retired) bool { return slices.ContainsFunc(d.Retired, r.equal) }

// Remembering returns an edit that also records what the given one drops or replaces.
func Remembering(edit func(*Definition) error) func(*Definition) error {
	return func(d *Definition) error {
		old := d.Clone()
		if err := edit(d); err != nil {
			return err
		}
		d.remember(&old)
		return nil
	}
}

func (d *Definition) remember(old *Definition) {
	// names gives the new name of each old column that is still there.
	names := map[string]string{}
	var changed []Retired
	for _, was := range old.Columns {
		i := slices.IndexFunc(d.Columns, func(c Column) bool { return c.Stored == was.Stored })
		if i < 0 {
			changed = append(changed, Retired{Kind: FormerColumn, Columns: []string{was.Name}})
			continue
		}
		names[was.Name] = d.Columns[i].Name
		changed = append(changed, was.retiredBy(&d.Columns[i])...)
	}
	if old.Options.Expires && (old.Options.TTL != d.Options.TTL || !d.Options.Expires) {
		changed = append(changed, old.Options.RetiredTTL())
	}
	var carried []Retired
	for _, r := range slices.Concat(old.Retired, old.keys()) {
		if r.follow(names) {
			carried = append(carried, r)
		}
	}
	present := d.keys()
	d.Retired = nil
	for _, r := range slices.Concat(carried, changed) {
		inUse := slices.ContainsFunc(present, r.equal) ||
			slices.ContainsFunc(d.Columns, func(c Column) bool { return r.About(FormerColumn, c.Name) })
		if !inUse && !d.HasRetired(r) {
			d.Retired = append(d.Retired, r)
		}
	}
	d.Retired = d.Retired[max(0, len(d.Retired)-maxRetired):]
}

// keys returns the records that dropping all indexes, checks and foreign keys would leave.
func (d *Definition) keys() (all []Retired) {
	for i := range d.Indexes {
		all = append(all, d.Indexes[i].Retired())
	}
	for i := range d.Checks {
		all = append(all, d.Checks[i].Retired())
	}
	for i := range d.ForeignKeys {
		all = append(all, d.ForeignKeys[i].Retired())
	}
	return all
}

// retiredBy returns what a column loses when it becomes next.
func (c *Column) retiredBy(next *Column) (lost []Retired) {
	name := []string{next.Name}
	if !strings.EqualFold(c.Name, next.Name) {
		lost = append(lost, Retired{Kind: FormerColumn, Columns: []string{c.Name}, Detail: next.Name})
	}
	if !next.Type.Holds(c.Type) {
		lost = append(lost, Retired{Kind: FormerType, Columns: name, Type: new(c.Type)})
	}
	if next.NotNull && !c.NotNull {
		lost = append(lost, Retired{Kind: FormerNullable, Columns: name})
	}
	if c.Default != nil && (next.Default == nil || *next.Default != *c.Default) {
		lost = append(lost, RetiredDefault(next.Name, *c.Default))
	}
	return lost
}

// follow gives a record the new names of its columns. It reports false if one of them
// has been dropped, whose own record then says all.
func (r *Retired) follow(names map[string]string) bool {
	if r.Kind == FormerColumn {
		r.Detail = names[r.Detail]
		return true
	}
	r.Columns = slices.Clone(r.Columns)
	for i, name := range r.Columns {
		r.Columns[i] = names[name]
	}
	return !slices.Contains(r.Columns, "")
}
