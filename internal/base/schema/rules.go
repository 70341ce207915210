package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// MySQL's numbers for expressions that a table cannot have.
const (
	duplicateCheck   = 1826
	forbiddenInRule  = 1901
	actsOnGenerated  = 1905
	readsLaterColumn = 4029
)

// Check is a CHECK constraint of a table. Resolve names one that has no name.
type Check struct {
	Name      string      `json:"name"`
	Condition *Expression `json:"condition"`
}

// Rules are a table's expressions, ready to run.
type Rules struct {
	// Defaults and Generated are in the order in which they are computed. Generated
	// includes the table's Computed columns.
	Defaults, Generated []Derivation
	// Tests are the CHECK constraints, split at AND.
	Tests []Test
	// Ranges has what the Bounded tests allow in each column.
	Ranges map[int]Range
	// Concerned marks the columns that are generated, or that a generated one or a test reads.
	Concerned []bool
	// Zoned is set if a generated column or a test is.
	Zoned bool
}

// Derivation gives a column its value.
type Derivation struct {
	Column int
	*Formula
}

// Test is a condition that must not be false.
type Test struct {
	// Name is that of its constraint.
	Name string
	// Formula is true for a row that breaks it.
	*Formula
	// Bounded is set if it only compares one number with constants.
	Bounded bool
}

func (r *Rules) concern(columns ...int) {
	for _, column := range columns {
		r.Concerned[column] = true
	}
}

// Rules returns the table's expressions, or nil if it has none.
func (t *Table) Rules() *Rules { return t.rules }

// nameChecks refuses a name that is taken, and names the checks that have none as MariaDB does.
func (t *Table) nameChecks(*Table) error {
	seen := names{}
	for _, check := range t.Def.Checks {
		if check.Name != "" && seen.has(check.Name) {
			return fault.New(fault.ErrDuplicate, "there is already a CHECK constraint named %s", check.Name).
				Numbered(duplicateCheck)
		}
		seen.add(check.Name)
	}
	for i := range t.Def.Checks {
		check := &t.Def.Checks[i]
		for n := 1; check.Name == ""; n++ {
			if name := fmt.Sprint("CONSTRAINT_", n); !seen.has(name) {
				check.Name = seen.claim(name)
			}
		}
		if err := checkName("constraint", check.Name); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) compileRules(*Table) error {
	r := &Rules{Ranges: map[int]Range{}, Concerned: make([]bool, len(t.Columns))}
	var checks []Check
	for i := range t.Columns {
		c := &t.Columns[i]
		if err := t.compileColumn(r, i); err != nil {
			return PlaceError(err, "", c.Name)
		}
		if c.Check != nil {
			checks = append(checks, Check{t.Name() + "." + c.Name, c.Check})
		}
	}
	for _, check := range append(checks, t.Def.Checks...) {
		if err := t.compileCheck(r, check); err != nil {
			return err
		}
	}
	if len(r.Defaults)+len(r.Generated)+len(r.Tests) > 0 {
		t.rules = r
	}
	return nil
}

func (t *Table) compileColumn(r *Rules, column int) error {
	c := &t.Columns[column]
	defaulted := c.Default != nil || c.DefaultNow || c.Auto
	switch {
	case c.Generated != nil && (defaulted || c.DefaultExpression != nil || c.OnUpdateNow):
		return fault.New(fault.ErrInvalid, "a generated column takes no default, ON UPDATE or AUTO_INCREMENT")
	case c.Generated != nil && t.changedBy(column) != "":
		return fault.New(fault.ErrInvalid, "foreign key %s cannot change a generated column", t.changedBy(column)).
			Numbered(actsOnGenerated)
	case c.Generated != nil:
		// MariaDB computes a virtual column as a query would, so a division by zero is NULL there.
		f, err := t.compileInvariant(c.Generated.Tree, "a generated column or a key", !c.Virtual)
		if err == nil {
			f.pinned = c.Virtual
			err = t.bindZone(r, f, c.Generated.Zone, c.Type)
		}
		if err != nil {
			return err
		}
		r.Generated = append(r.Generated, Derivation{column, f})
		r.Zoned = r.Zoned || f.Zoned
		r.concern(column)
		r.concern(f.Inputs...)
		return t.checkOrder(f, func(i int) bool { return i >= column && t.Columns[i].Generated != nil })
	case c.DefaultExpression != nil && defaulted:
		return fault.New(fault.ErrInvalid, "it has two defaults").Numbered(fault.BadDefault)
	case c.DefaultExpression != nil:
		f, err := t.compileRule(c.DefaultExpression.Tree, "a default", true)
		if err == nil {
			err = t.bindZone(r, f, c.DefaultExpression.Zone, c.Type)
		}
		if err != nil {
			return err
		}
		r.Defaults = append(r.Defaults, Derivation{Column: column, Formula: f})
		return t.checkOrder(f, func(i int) bool {
			return t.Columns[i].Generated != nil || i >= column && t.Columns[i].DefaultExpression != nil
		})
	}
	return nil
}

func (t *Table) checkOrder(f *Formula, later func(column int) bool) error {
	i := slices.IndexFunc(f.Inputs, later)
	if i < 0 {
		return nil
	}
	return fault.New(fault.ErrInvalid, "its expression reads %s, which has no value by then", t.Columns[f.Inputs[i]].Name).
		Numbered(readsLaterColumn)
}

// compileRule compiles a tree that is computed before the server has given the row its id.
func (t *Table) compileRule(tree Node, clause string, strict bool) (*Formula, error) {
	f, err := t.Compile(tree, clause, strict)
	if err == nil && slices.Contains(f.Inputs, t.auto) {
		return nil, forbidden("the AUTO_INCREMENT column "+t.Columns[t.auto].Name, clause)
	}
	return f, err
}

// compileInvariant compiles a tree that must hold as long as the row is stored. Foreign keys
// act within the server's script, which evaluates no expression.
func (t *Table) compileInvariant(tree Node, clause string, strict bool) (*Formula, error) {
	f, err := t.compileRule(tree, clause, strict)
	if err != nil {
		return nil, err
	}
	if f.Volatile {
		return nil, forbidden("a function of the time or of chance", clause)
	}
	for _, column := range f.Inputs {
		if key := t.changedBy(column); key != "" {
			return nil, forbidden(fmt.Sprintf("column %s, which foreign key %s changes,", t.Columns[column].Name, key), clause)
		}
	}
	return f, nil
}

func forbidden(what, clause string) error {
	return fault.New(fault.ErrInvalid, "%s cannot be used in %s", what, clause).Numbered(forbiddenInRule)
}

// changedBy names a foreign key whose actions set a column, or returns "".
func (t *Table) changedBy(column int) string {
	same := func(name string) bool { return strings.EqualFold(name, t.Columns[column].Name) }
	for _, fk := range t.Def.ForeignKeys {
		if (fk.OnUpdate != Restrict || fk.OnDelete == SetNull) && slices.ContainsFunc(fk.Columns, same) {
			return fk.Name
		}
	}
	return ""
}

func (t *Table) compileCheck(r *Rules, check Check) error {
	if check.Condition == nil {
		return fault.New(fault.ErrDamaged, "a CHECK constraint has no condition")
	}
	for _, part := range check.Condition.Tree.Conjuncts() {
		f, err := t.compileInvariant(Node{Op: OpIs, Text: "FALSE", Args: []Node{part}}, "CHECK", true)
		if err == nil {
			err = t.bindZone(r, f, check.Condition.Zone, f.Type)
		}
		if err != nil {
			return err
		}
		r.concern(f.Inputs...)
		r.Zoned = r.Zoned || f.Zoned
		r.Tests = append(r.Tests, Test{check.Name, f, t.narrowRange(r.Ranges, part, check.Name)})
	}
	return nil
}

// Conjuncts returns the conditions that a tree joins with AND.
func (n *Node) Conjuncts() []Node {
	if n.Op != OpAnd {
		return []Node{*n}
	}
	var all []Node
	for i := range n.Args {
		all = append(all, n.Args[i].Conjuncts()...)
	}
	return all
}

// CheckError says that a row breaks the CHECK constraint of that name.
func (t *Table) CheckError(name string) error {
	return fault.New(fault.ErrConstraint, "the row breaks this CHECK constraint").InIndex(t.Name(), name).
		Numbered(fault.CheckFailed).Worded("CONSTRAINT `%s` failed for `%s`.`%s`", name, fault.Database, t.Name())
}

// RulesHoldIn reports whether the rows of an earlier revision obey t's expressions as they are.
func (t *Table) RulesHoldIn(old *Table) bool {
	kept := old.invariants()
	if slices.ContainsFunc(t.invariants(), func(rule string) bool { return !slices.Contains(kept, rule) }) {
		return false
	}
	return !slices.ContainsFunc(t.Columns, func(c Column) bool {
		return c.DefaultExpression != nil && old.Position(c.Stored) < 0
	})
}

// invariants returns a text for each thing that holds of all rows.
func (t *Table) invariants() []string {
	if t.rules == nil {
		return nil
	}
	var all []string
	for _, d := range t.rules.Generated {
		all = append(all, t.derivationText(d))
	}
	for _, test := range t.rules.Tests {
		all = append(all, t.testText(test))
	}
	return all
}

func (t *Table) derivationText(d Derivation) string {
	c := &t.Columns[d.Column]
	text := fmt.Sprint(c.Stored, " ", widest(c.Type), " ", t.signature(d.tree))
	if d.pinned && (d.readsZone || len(d.virtuals) > 0) {
		text += " in " + d.zone.String()
	}
	return text
}

func (t *Table) testText(test Test) string { return t.signature(test.tree) }
