package ddl

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/stored"
)

func (t *translator) alterTable(table string, specs ...*ast.AlterTableSpec) *AlterTable {
	var p plan
	for _, spec := range specs {
		if !t.alterColumns(&p, spec) && !t.alterKeys(&p, spec) {
			t.alterWhole(&p, spec)
		}
	}
	return &AlterTable{Table: table, IfExists: t.tree.IfExists, Apply: p.apply, NextID: p.nextID,
		Notices: t.noticesOf(table), Skipped: &p.notes}
}

func (t *translator) alterWhole(p *plan, spec *ast.AlterTableSpec) {
	switch spec.Tp {
	case ast.AlterTableOption:
		t.tableOptions(p, spec.Options)
	case ast.AlterTableRenameTable:
		name := t.TableName(spec.NewTable)
		p.add(finishTable, func(def *schema.Definition) error {
			for i := range def.ForeignKeys {
				if fk := &def.ForeignKeys[i]; fk.Parent == def.Name {
					fk.Parent = name
				}
			}
			def.Rename(name)
			return nil
		})
	case ast.AlterTablePartition:
		t.partitionBy(p, spec.Partition)
	case ast.AlterTableRemovePartitioning:
		p.add(setOptions, removePartitioning)
	case ast.AlterTableAddPartitions, ast.AlterTableCoalescePartitions:
		t.Fail(fault.New(fault.ErrUnsupported, "ADD PARTITION and COALESCE PARTITION are not supported; use ALTER TABLE ... PARTITION BY KEY with the new count"))
	case ast.AlterTableLock, ast.AlterTableAlgorithm, ast.AlterTableForce, ast.AlterTableEnableKeys,
		ast.AlterTableDisableKeys, ast.AlterTableIndexInvisible:
		// These say how to do the work, and change no answer.
	default:
		var clause strings.Builder
		_ = spec.Restore(format.NewRestoreCtx(format.RestoreKeyWordUppercase, &clause)) // Only for the message.
		t.Refuse("ALTER TABLE with %s", value.Text(clause.String()).Brief())
	}
}

func (t *translator) alterKeys(p *plan, spec *ast.AlterTableSpec) bool {
	switch spec.Tp {
	case ast.AlterTableAddConstraint:
		t.constraint(p, spec.Constraint)
	case ast.AlterTableDropPrimaryKey:
		p.add(dropKeys, func(def *schema.Definition) error { return dropIndex(def, "PRIMARY", false) })
	case ast.AlterTableDropIndex:
		p.dropKey(spec.Name, spec.IfExists)
	case ast.AlterTableDropForeignKey:
		optional := t.tree.Optional[strings.ToLower(spec.Name)]
		p.add(dropForeignKeys, func(def *schema.Definition) error { return dropForeignKey(def, spec.Name, optional) })
	case ast.AlterTableDropCheck:
		// DROP CONSTRAINT, which takes a check, a foreign key or a unique key.
		name := spec.Constraint.Name
		optional := t.tree.Optional[strings.ToLower(name)]
		p.add(dropForeignKeys, func(def *schema.Definition) error {
			if dropCheck(def, name) {
				return nil
			}
			if i := findIndex(def, name); i >= 0 && def.Indexes[i].Kind == schema.Unique && findForeignKey(def, name) < 0 {
				return dropIndex(def, name, false)
			}
			return dropForeignKey(def, name, optional)
		})
	case ast.AlterTableRenameIndex:
		p.add(changeColumns, func(def *schema.Definition) error { return renameIndex(def, spec.FromKey.O, spec.ToKey.O) })
	default:
		return false
	}
	return true
}

func (t *translator) alterColumns(p *plan, spec *ast.AlterTableSpec) bool {
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		for _, column := range spec.NewColumns {
			t.addColumn(p, column, spec.Position, spec.IfNotExists)
		}
		for _, constraint := range spec.NewConstraints {
			t.constraint(p, constraint)
		}
	case ast.AlterTableDropColumn:
		p.add(dropColumns, func(def *schema.Definition) error { return dropColumn(def, spec.OldColumnName.Name.O, spec.IfExists) })
	case ast.AlterTableModifyColumn:
		t.changeColumn(p, spec.NewColumns[0].Name.Name.O, spec)
	case ast.AlterTableChangeColumn:
		t.changeColumn(p, spec.OldColumnName.Name.O, spec)
	case ast.AlterTableRenameColumn:
		p.replaceColumn(spec.OldColumnName.Name.O, spec.NewColumnName.Name.O, nil)
	case ast.AlterTableAlterColumn:
		t.changeDefault(p, spec.NewColumns[0])
	default:
		return false
	}
	return true
}

// unless adds the edits that build makes. They are skipped if there is an
// obstacle at the start of the given phase.
func (p *plan) unless(at phase, obstacle func(*schema.Definition) error, build func(*plan)) {
	var (
		inner plan
		skip  bool
	)
	build(&inner)
	p.add(at, func(def *schema.Definition) error {
		err := obstacle(def)
		skip = err != nil
		return err
	})
	for when, edits := range inner.edits {
		for _, edit := range edits {
			p.add(phase(when), func(def *schema.Definition) error {
				if skip {
					return nil
				}
				return edit(def)
			})
		}
	}
}

func (t *translator) addColumn(p *plan, n *ast.ColumnDef, position *ast.ColumnPosition, ifNotExists bool) {
	exists := func(def *schema.Definition) error {
		if ifNotExists && findColumn(def, n.Name.Name.O) >= 0 {
			return present("column", n.Name.Name.O, fault.DuplicateColumn)
		}
		return nil
	}
	p.unless(placeColumns, exists, func(p *plan) {
		c := t.column(p, n)
		p.add(placeColumns, func(def *schema.Definition) error {
			added, err := c.in(def)
			if err != nil {
				return err
			}
			def.Columns = append(def.Columns, added)
			return moveColumn(def, len(def.Columns)-1, position)
		})
	})
}

func (t *translator) changeColumn(p *plan, from string, spec *ast.AlterTableSpec) {
	absent := func(def *schema.Definition) error {
		if spec.IfExists && findColumn(def, from) < 0 {
			return skipError{unknownColumn(def, from)}
		}
		return nil
	}
	p.unless(changeColumns, absent, func(p *plan) {
		c := t.column(p, spec.NewColumns[0])
		p.replaceColumn(from, c.Name, c)
		p.add(placeColumns, func(def *schema.Definition) error { return moveColumn(def, findColumn(def, c.Name), spec.Position) })
	})
}

// replaceColumn renames a column, and redefines it unless c is nil. It goes by
// way of a name that no column can have, so that two columns may swap theirs.
func (p *plan) replaceColumn(from, to string, c *column) {
	interim := "\x00" + to
	p.add(changeColumns, func(def *schema.Definition) error {
		i := findColumn(def, from)
		if i < 0 {
			return unknownColumn(def, from)
		}
		if c != nil {
			changed, err := c.in(def)
			if err != nil {
				return err
			}
			changed.Name, changed.Stored = from, def.Columns[i].Stored
			def.Columns[i] = changed
		}
		renameColumn(def, from, interim)
		return nil
	})
	p.add(finishRenames, func(def *schema.Definition) error {
		renameColumn(def, interim, to)
		return nil
	})
}

func renameColumn(def *schema.Definition, from, to string) {
	def.EditExpressions(func(e *schema.Expression) *schema.Expression { return stored.RenameColumn(e, from, to) })
	lists := [][]string{def.PrimaryKey}
	if i := findColumn(def, from); i >= 0 {
		// Partition columns go by their stored names, once they have them.
		if def.Columns[i].Name = to; def.Columns[i].Stored == "" && def.Partitioning != nil {
			lists = append(lists, def.Partitioning.Columns)
		}
	}
	for _, ix := range def.Indexes {
		lists = append(lists, ix.Columns)
	}
	for _, fk := range def.ForeignKeys {
		if lists = append(lists, fk.Columns); fk.Parent == def.Name {
			lists = append(lists, fk.ParentColumns)
		}
	}
	for _, list := range lists {
		if i := slices.IndexFunc(list, named(from)); i >= 0 {
			list[i] = to
		}
	}
}

func moveColumn(def *schema.Definition, from int, position *ast.ColumnPosition) error {
	if position == nil || position.Tp == ast.ColumnPositionNone {
		return nil
	}
	c, to := def.Columns[from], 0
	def.Columns = slices.Delete(def.Columns, from, from+1)
	if position.Tp == ast.ColumnPositionAfter {
		after := position.RelativeColumn.Name.O
		if to = findColumn(def, after) + 1; to == 0 {
			return unknownColumn(def, after)
		}
	}
	def.Columns = slices.Insert(def.Columns, to, c)
	return nil
}

func (t *translator) changeDefault(p *plan, n *ast.ColumnDef) {
	var d initial
	name := n.Name.Name.O
	if len(n.Options) > 0 {
		d = t.initial(name, n.Options[0].Expr)
	}
	p.add(placeColumns, func(def *schema.Definition) error {
		i := findColumn(def, name)
		if i < 0 {
			return unknownColumn(def, name)
		}
		return d.apply(def, &def.Columns[i])
	})
}

// dropColumn also takes the column out of its indexes. Like MariaDB it refuses
// to narrow a unique key, since that would be a stricter rule.
func dropColumn(def *schema.Definition, name string, ifExists bool) error {
	i := findColumn(def, name)
	if i < 0 {
		return cannotDrop(def, "column", name, ifExists)
	}
	needed := func(by string) *fault.Error {
		return fault.New(fault.ErrInvalid, "it is part of %s; drop that first", by).InColumn(def.Name, name)
	}
	for _, fk := range def.ForeignKeys {
		if slices.ContainsFunc(fk.Columns, named(name)) {
			return needed("foreign key " + fk.Name).Numbered(neededByForeignKey)
		}
	}
	if slices.ContainsFunc(def.PartitionColumns(), named(name)) {
		return needed("the partitioning")
	}
	if len(def.PrimaryKey) > 1 && slices.ContainsFunc(def.PrimaryKey, named(name)) {
		return needed("the primary key").Numbered(fault.UnknownKeyColumn)
	}
	def.PrimaryKey = slices.DeleteFunc(def.PrimaryKey, named(name))
	for j := range def.Indexes {
		ix := &def.Indexes[j]
		if !slices.ContainsFunc(ix.Columns, named(name)) {
			continue
		}
		if ix.Kind == schema.Unique && len(ix.Columns) > 1 {
			return needed("unique key " + ix.Name).Numbered(fault.UnknownKeyColumn)
		}
		if at := slices.IndexFunc(ix.Columns, named(name)); ix.Parts != nil {
			ix.Parts = slices.Delete(ix.Parts, at, at+1)
		}
		// What is left is another structure, with keys of its own.
		ix.Columns = slices.DeleteFunc(ix.Columns, named(name))
		ix.ForgetKeys()
	}
	def.Indexes = slices.DeleteFunc(def.Indexes, func(ix schema.IndexDef) bool { return len(ix.Columns) == 0 })
	// Any other expression that reads the column keeps it from being dropped.
	def.Checks = slices.DeleteFunc(def.Checks, func(check schema.Check) bool { return check.Condition.ReadsOnly(name) })
	def.Columns = slices.Delete(def.Columns, i, i+1)
	return nil
}
