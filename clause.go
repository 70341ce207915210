package relkey

import (
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/store"
)

// Clause is a part of a write. A call refuses, with ErrInvalid, those that it has
// no use for.
type Clause struct {
	kind      clauseKind
	column    string
	value     any
	columns   []string
	ttl       time.Duration
	condition *Condition
}

// clauseKind has a bit for each function that makes a Clause.
type clauseKind uint16

const (
	setClause clauseKind = 1 << iota
	addClause
	ifClause
	onlyClause
	expireClause
	persistClause
	renewClause
	addTagsClause
	removeTagsClause

	assignClauses = setClause | addClause | addTagsClause | removeTagsClause
	expiryClauses = expireClause | persistClause | renewClause
	allClauses    = assignClauses | ifClause | onlyClause | expiryClauses
)

var clauseNames = map[clauseKind]string{
	0: "zero", setClause: "Set", addClause: "Add", ifClause: "If", onlyClause: "Only",
	expireClause: "ExpireIn", persistClause: "Persist", renewClause: "Renew",
	addTagsClause: "AddTags", removeTagsClause: "RemoveTags",
}

// Set gives a column a value.
func Set(column string, value any) Clause {
	return Clause{kind: setClause, column: column, value: value}
}

// Add adds a number, which may be negative, to a column. The server does the sum,
// so none is lost and none is retried, however many callers add at once. A sum
// beyond the column's range fails with ErrInvalid, and NULL stays NULL. In a nullzero
// field NULL counts as zero, and a sum of zero is stored as NULL.
func Add(column string, delta any) Clause {
	return Clause{kind: addClause, column: column, value: delta}
}

// If makes a write to one row fail with ErrUnmet, and change nothing, unless the
// row meets a condition on its own columns. It is compare-and-set:
//
//	err := docs.Update(ctx, &doc, relkey.If(relkey.Eq("version", doc.Version)), relkey.Add("version", 1))
//
// The server checks comparisons, [In] and [IsNull], also under [And], [Or] and [Not], within
// the write's one round trip. For any other condition the row is read first, as in [DB.Transact].
func If(condition Condition) Clause { return Clause{kind: ifClause, condition: &condition} }

// Only limits the fields that Update or Upsert writes to an existing row to those
// of these columns. With none, Upsert inserts a row or else reads it.
func Only(columns ...string) Clause { return Clause{kind: onlyClause, columns: slices.Clone(columns)} }

// ExpireIn gives a row a positive time to live, from now by the server's clock.
// The table must have been defined with [WithExpiry] or [WithTTL].
func ExpireIn(ttl time.Duration) Clause { return Clause{kind: expireClause, ttl: ttl} }

// Renew is ExpireIn with the time to live that the table gives new rows; see [WithTTL]:
//
//	_, err := sessions.Upsert(ctx, &session, relkey.Renew())
func Renew() Clause { return Clause{kind: renewClause} }

// Persist takes a row's time to live away.
func Persist() Clause { return Clause{kind: persistClause, ttl: store.Forever} }

// writeOp is an operation with its clauses worked in.
type writeOp struct {
	store.Op
	// only is nil unless there is an Only clause.
	only []int
	// guards are the conditions of If that are more than a comparison of stored text.
	guards []Condition
	edits  []listEdit
}

func (b *binding) newWrite(kind store.Kind, operation string, allowed clauseKind, clauses []Clause) (writeOp, error) {
	w := writeOp{Op: store.Op{Kind: kind, Table: b.Table}}
	for i := range clauses {
		c := &clauses[i]
		if c.kind&allowed == 0 {
			return w, b.errorf(ErrInvalid, "%s takes no %s clause", operation, clauseNames[c.kind])
		}
		if err := w.add(b, c); err != nil {
			return w, err
		}
	}
	return w, nil
}

func (w *writeOp) add(b *binding, c *Clause) error {
	switch c.kind {
	case expireClause, persistClause:
		if c.kind == expireClause && c.ttl <= 0 {
			return b.errorf(ErrInvalid, "a time to live must be positive, not %v", c.ttl)
		} else if c.kind == expireClause && !b.Table.Def.Options.Expires {
			return b.errorf(ErrSchema, "its rows cannot expire; define it with WithExpiry or WithTTL")
		}
		w.TTL = c.ttl
		return nil
	case renewClause:
		w.TTL = b.Table.Def.Options.TTL
		if w.TTL == 0 {
			return b.errorf(ErrSchema, "it has no time to live to renew; define it with WithTTL, or use ExpireIn")
		}
		return nil
	case addTagsClause, removeTagsClause:
		return w.addEdit(b, c)
	case ifClause:
		return w.addCondition(b, c.condition)
	case onlyClause:
		columns, err := b.Positions(c.columns)
		w.only = append(columns, w.only...)
		return err
	}
	column, err := b.Column(c.column)
	if err != nil {
		return err
	}
	a := store.Assignment{Column: column, Add: c.kind == addClause}
	if a.Add {
		a.Value, err = b.Operand(column, c.value)
	} else {
		a.Value, err = b.Assigned(column, c.value)
	}
	if a.Add && err == nil {
		_, a.NullZero = b.Zero(column)
		err = a.CheckSum(b.Table)
	}
	w.Set = append(w.Set, a)
	return err
}

func (w *writeOp) assigns(column int) bool {
	return slices.ContainsFunc(w.Set, func(a store.Assignment) bool { return a.Column == column }) ||
		slices.ContainsFunc(w.edits, func(e listEdit) bool { return e.column == column })
}

// addCondition takes in the condition of an If. A store.Condition compares stored text, so
// it serves only the equalities for which that is the same as SQL's.
func (w *writeOp) addCondition(b *binding, c *Condition) error {
	if c.equality != nil {
		column, found := b.Position(c.equality.column)
		if !found {
			// It is a member of a JSON column, or a mistake that building it will report.
			w.guards = append(w.guards, *c)
			return nil
		}
		v, err := b.Value(column, c.equality.value)
		typ := b.Table.Columns[column].Type
		exact := v.IsNull() || typ.Collation == value.Binary || typ.Base == value.TypeEnum
		zero, _ := b.Zero(column)
		if !zero.IsNull() && c.equality.value != nil {
			// Zero is stored in two ways there: as NULL and as itself.
			exact = exact && !v.IsNull() && value.Compare(v, zero, typ.Collation) != 0
		}
		if exact || err != nil {
			w.If = append(w.If, store.Condition{Column: column, Value: v})
			return err
		}
	}
	w.guards = append(w.guards, *c)
	return nil
}

func (w *writeOp) unmet() error {
	err := fault.New(ErrConflict, "the row does not meet the condition of If").InTable(w.Table.Name())
	if len(w.If) == 1 && len(w.guards) == 0 {
		err.Column, err.Message = w.Table.Columns[w.If[0].Column].Name, "the row's value is not "+w.If[0].Value.Brief()
	}
	return &core.UnmetError{Err: err}
}

// rowOf returns the row of an update or a delete, and fails unless that has found it.
func (w *writeOp) rowOf(l locator, result store.Result) (schema.Row, error) {
	switch result.Outcome {
	case store.Missing:
		return nil, l.notFound(w.Key)
	case store.Unmatched:
		return nil, w.unmet()
	}
	return result.Row, nil
}
