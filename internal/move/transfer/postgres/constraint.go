package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/ansi"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// constraintWords start the constraints that may follow a default.
var constraintWords = []string{"constraint", "not", "null", "primary", "unique", "references", "check", "collate", "generated"}

// constraints reads the constraints of a column, or with a nil column one of the table.
func (r *Reader) constraints(t *table, col *column, c *cursor) error {
	columns := func() []string {
		if col == nil {
			return c.names()
		}
		return []string{col.name}
	}
	// name is that of the next constraint, and last that of the one before.
	for name, last := "", ""; !c.done(); {
		switch {
		case c.accept("constraint"):
			name = c.take().text
			continue
		case c.accept("primary key"):
			if t.Def.PrimaryKey = columns(); len(t.Def.PrimaryKey) == 0 {
				return errNotRun
			}
		case c.accept("unique"):
			r.nullsClause(t, name, c)
			t.Def.Indexes = append(t.Def.Indexes, schema.IndexDef{Name: name, Kind: schema.Unique, Columns: columns()})
		case c.accept("foreign key"), c.peek().is("references"):
			period := hasPeriod(*c)
			r.foreignKey(t, name, columns(), period, c)
		case c.accept("check"):
			t.check(col, name, c)
		case col == nil && c.accept("exclude"):
			r.skip(t, "exclusion constraint", t.place(cmp.Or(name, "unnamed"))+" (so new rows may conflict)")
			return nil
		case c.accept("not null"):
			r.notNull(t, col, c)
		case col != nil && c.accept("default"):
			first := c.skip()
			r.setDefault(t, col, slices.Concat(first, c.until(constraintWords...).rest))
		case col != nil && c.accept("generated"):
			r.generated(t, col, c)
		case col != nil && c.accept("collate"):
			r.collate(t, col, c)
		case c.accept("deferrable"):
			r.undefer(t, cmp.Or(last, "unnamed"))
		default:
			c.accept("not")
			c.skip() // Storage makes no difference here.
		}
		name, last = "", cmp.Or(name, last)
	}
	return nil
}

// undefer lists a constraint that PostgreSQL may check at the end of a statement or a transaction.
func (r *Reader) undefer(t *table, name string) {
	if t.staged {
		r.set.List("deferrable constraints, which are now checked at each row", t.place(name))
	}
}

func (r *Reader) notNull(t *table, col *column, c *cursor) {
	if col == nil {
		col = t.column(c.take().text)
	}
	c.accept("no inherit")
	switch {
	case col == nil:
	case c.accept("not valid"):
		r.skip(t, "NOT NULL constraint", t.place(col.name)+" (it is NOT VALID, so new rows may hold NULL)")
	default:
		t.Column(col.name).NotNull = true
	}
}

func (r *Reader) nullsClause(t *table, index string, c *cursor) {
	if c.acceptAny("nulls not distinct", "nulls distinct") == "nulls not distinct" {
		r.skip(t, "NULLS NOT DISTINCT clause", t.place(index)+" (so rows with a NULL in that key may repeat)")
	}
}

func (r *Reader) setDefault(t *table, col *column, expression []token) {
	result, ok := evaluate(expression, 0)
	delete(t.rules.Defaults, col.name)
	if !ok {
		result = constant{}
		t.rules.Defaults[col.name] = expressionText(expression)
	}
	col.sequence, col.initial, col.zone = result.sequence, result, r.zones.current()
	t.Column(col.name).DefaultNow = false
}

func (r *Reader) generated(t *table, col *column, c *cursor) {
	c.acceptAny("always", "by default")
	if c.accept("as"); !c.accept("identity") {
		t.rules.Generated[col.name] = expressionText(c.skip())
		t.rules.Derive(t.Table, ansi.PostgreSQL)
		return
	}
	col.sequence = sequenceKey(t.Name.String() + "_" + col.name + "_seq")
	for _, options := range c.group() {
		if named := (&cursor{options.rest}); named.seek("sequence name") {
			col.sequence = sequenceKey(named.name().String())
		}
		r.sequenceOptions(col.sequence, options)
	}
}

// hasPeriod reports whether the bracket that comes next has an item PERIOD name.
func hasPeriod(c cursor) bool {
	return slices.ContainsFunc(c.group(), func(item *cursor) bool { return item.accept("period") && !item.done() })
}

func (r *Reader) foreignKey(t *table, name string, columns []string, period bool, c *cursor) {
	c.accept("references")
	parent := r.tableName(c)
	if name == "" {
		name = schema.FreeName(t.Name.Table+"_"+strings.Join(columns, "_")+"_fkey", func(name string) bool { return t.parents[name].Table != "" })
	}
	t.parents[name] = parent
	fk := schema.ForeignKey{Name: name, Columns: columns, Parent: parent.Table, ParentColumns: c.names()}
	clauses := *c
	obstacle := readActions(&fk, c)
	clauses.rest = clauses.rest[:len(clauses.rest)-len(c.rest)]
	if period {
		obstacle = "it has a PERIOD"
	}
	if obstacle != "" {
		r.skip(t, "foreign key", t.place(name)+stage.Orphaning(obstacle))
		return
	}
	if clauses.has("initially deferred") {
		r.undefer(t, name)
	}
	if clauses.has("match full") && len(columns) > 1 {
		r.skip(t, "MATCH FULL clause", t.place(name)+" (so some of its columns may be NULL while others are not)")
	}
	t.Def.ForeignKeys = append(t.Def.ForeignKeys, fk)
}

// foreignKeyClauses may follow the parent of a foreign key.
var foreignKeyClauses = []string{
	"on delete", "on update", "match full", "match simple", "deferrable", "not deferrable",
	"initially deferred", "initially immediate", "not valid", "enforced", "not enforced",
}

// readActions completes a foreign key, and returns why it cannot be kept, or "".
func readActions(fk *schema.ForeignKey, c *cursor) (obstacle string) {
	const setsOthers = "it sets defaults or some columns"
	for {
		action := &fk.OnDelete
		switch c.acceptAny(foreignKeyClauses...) {
		case "":
			return obstacle
		case "not enforced":
			obstacle = "it is NOT ENFORCED"
		case "on update":
			action = &fk.OnUpdate
		}
		switch c.acceptAny("cascade", "set null", "set default", "restrict", "no action") {
		case "cascade":
			*action = schema.Cascade
		case "set null":
			*action = schema.SetNull
			if c.group() != nil {
				obstacle = setsOthers
			}
		case "set default":
			obstacle = setsOthers
		}
	}
}

func (r *Reader) createIndex(c *cursor, unique bool) error {
	c.accept("concurrently")
	c.accept("if not exists")
	name := c.until("on").take().text
	c.acceptAny("on only", "on")
	tableName := r.tableName(c)
	if r.tables[tableName] == nil && r.set.Live(tableName.Table) == nil {
		r.set.Skip("index", tableName.String()+"."+name) // It is a materialized view's.
		return nil
	}
	t, err := r.target(tableName)
	if err != nil {
		return err
	}
	ix, method := schema.IndexDef{Name: name, Kind: schema.Sorted}, "btree"
	if c.accept("using") {
		method = c.take().text
	}
	items := c.group()
	if unique {
		r.checkCollations(t, name, items)
	}
	key, computed := indexKey(t, ix, items, c)
	switch {
	case method != "btree" && method != "hash":
		r.skip(t, "index", t.place(name)+" ("+method+", so queries read more rows)")
		return nil
	case unique:
		c.until("nulls")
		r.nullsClause(t, name, c)
		key.Kind = schema.Unique
	case method == "hash":
		key.Kind = schema.Set
	}
	if computed {
		t.rules.Keys = append(t.rules.Keys, key)
	} else {
		t.Def.Indexes = append(t.Def.Indexes, key.IndexDef)
	}
	t.Altered = true
	return nil
}

// harmlessActions start the parts of ALTER TABLE that do not bear on relkey.
var harmlessActions = []string{
	"owner", "enable", "disable", "force", "no", "cluster", "replica", "validate", "reset",
	"set (", "set without", "set with", "set tablespace", "set logged", "set unlogged", "set access",
}

func (r *Reader) alterTable(c *cursor) error {
	c.accept("if exists")
	c.accept("only")
	name := r.tableName(c)
	for _, action := range c.items() {
		if action.acceptAny(harmlessActions...) != "" {
			continue
		}
		// With --clean, a dump drops the parts of tables that it has yet to define.
		// Views have column defaults too.
		if r.tables[name] == nil && !action.peek().is("add") {
			continue
		}
		t, err := r.target(name)
		if err == nil {
			t.Altered, err = true, r.alter(t, action)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) alter(t *table, c *cursor) error {
	switch {
	case c.accept("add"):
		c.accept("column")
		c.accept("if not exists")
		return r.element(t, c)
	case c.accept("attach partition"):
		partition, err := r.defined(r.tableName(c))
		if err != nil {
			return err
		}
		return r.attach(t, partition)
	case c.accept("inherit"):
		return r.inherit(t, r.tableName(c))
	case c.accept("alter constraint"):
		name := c.take().text
		if c.has("not enforced") {
			t.dropConstraint(name)
			r.skip(t, "foreign key", t.place(name)+stage.Orphaning("it is NOT ENFORCED"))
		}
		return nil
	case c.accept("drop constraint"):
		c.accept("if exists")
		t.dropConstraint(c.take().text)
		return nil
	case c.accept("alter"):
		c.accept("column")
		if col := t.column(c.take().text); col != nil {
			return r.alterColumn(t, col, c)
		}
	}
	if !t.staged {
		return nil
	}
	return errNotRun
}

func (t *table) dropConstraint(name string) {
	t.Def.Indexes = slices.DeleteFunc(t.Def.Indexes, func(ix schema.IndexDef) bool { return ix.Name == name })
	t.rules.Checks = slices.DeleteFunc(t.rules.Checks, func(check ansi.Check) bool { return check.Name == name })
	t.Def.ForeignKeys = slices.DeleteFunc(t.Def.ForeignKeys, func(fk schema.ForeignKey) bool { return fk.Name == name })
}

func (r *Reader) alterColumn(t *table, col *column, c *cursor) error {
	switch {
	case c.accept("drop not null"):
		t.Column(col.name).NotNull = false
	case c.accept("drop default"):
		r.setDefault(t, col, []token{{kind: word, text: "null"}})
	case c.acceptAny("type", "set data type") != "":
		return errNotRun
	case c.acceptAny("set", "add") != "" && !c.peek().is("generated") || c.has("identity"):
		return r.constraints(t, col, c)
	}
	return nil
}
