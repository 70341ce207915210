package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// neededByForeignKey is MariaDB's number for a column or an index that cannot be dropped.
const neededByForeignKey = 1553

// columnKey adds the key that a column's attribute declares, if it declares one.
func (t *translator) columnKey(p *plan, column string, option *ast.ColumnOption) bool {
	kind, ok := map[ast.ColumnOptionType]ast.ConstraintType{
		ast.ColumnOptionPrimaryKey: ast.ConstraintPrimaryKey, ast.ColumnOptionUniqKey: ast.ConstraintUniq,
		ast.ColumnOptionReference: ast.ConstraintForeignKey,
	}[option.Tp]
	if ok {
		part := &ast.IndexPartSpecification{Column: &ast.ColumnName{Name: ast.NewCIStr(column)}}
		t.constraint(p, &ast.Constraint{Tp: kind, Keys: []*ast.IndexPartSpecification{part}, Refer: option.Refer})
	}
	return ok
}

func (t *translator) createIndex(n *ast.CreateIndexStmt) *AlterTable {
	key := &ast.Constraint{Name: n.IndexName, Keys: n.IndexPartSpecifications, Option: n.IndexOption, IfNotExists: n.IfNotExists}
	switch n.KeyType {
	case ast.IndexKeyTypeNone:
		key.Tp = ast.ConstraintIndex
	case ast.IndexKeyTypeUnique:
		key.Tp = ast.ConstraintUniq
	case ast.IndexKeyTypeFulltext:
		key.Tp = ast.ConstraintFulltext
	case ast.IndexKeyTypeSpatial:
		key.Tp, key.Option.Tp = ast.ConstraintIndex, ast.IndexTypeRtree
	}
	specs := []*ast.AlterTableSpec{{Tp: ast.AlterTableAddConstraint, Constraint: key}}
	if t.tree.OrReplace {
		specs = append(specs, &ast.AlterTableSpec{Tp: ast.AlterTableDropIndex, Name: n.IndexName, IfExists: true})
	}
	return t.alterTable(t.TableName(n.Table), specs...)
}

func (t *translator) constraint(p *plan, n *ast.Constraint) {
	switch n.Tp {
	case ast.ConstraintPrimaryKey:
		t.primaryKey(p, n)
	case ast.ConstraintUniq, ast.ConstraintUniqKey, ast.ConstraintUniqIndex:
		t.index(p, n, schema.Unique)
	case ast.ConstraintKey, ast.ConstraintIndex:
		t.index(p, n, schema.Sorted)
	case ast.ConstraintForeignKey:
		t.foreignKey(p, n)
	case ast.ConstraintFulltext:
		t.index(p, n, schema.FullText)
	case ast.ConstraintCheck:
		t.check(p, n)
	default:
		t.omit("%s", label("vector or columnar index", n.Name))
	}
}

// unlessPresent reports whether the key or check of that name is added IF NOT EXISTS.
func (t *translator) unlessPresent(n *ast.Constraint, name string) bool {
	return n.IfNotExists || t.tree.UnlessPresent[strings.ToLower(name)]
}

func label(kind, name string) string { return strings.TrimSpace("the " + kind + " " + name) }

// keyColumns returns the columns of a primary or foreign key.
func (t *translator) keyColumns(parts []*ast.IndexPartSpecification) []string {
	var columns []string
	for _, part := range parts {
		if part.Column == nil {
			t.Refuse("an expression in a primary or foreign key")
			return nil
		}
		columns = append(columns, part.Column.Name.O)
	}
	return columns
}

func (t *translator) primaryKey(p *plan, n *ast.Constraint) {
	columns := t.keyColumns(n.Keys)
	// Rows go by their whole keys, so a prefix takes a unique key besides. The one that
	// SHOW CREATE TABLE prints for long text stands for the whole.
	if slices.ContainsFunc(n.Keys, func(key *ast.IndexPartSpecification) bool {
		return key.Length > 0 && key.Length != sqltext.KeyShare(len(n.Keys))
	}) {
		t.index(p, &ast.Constraint{Keys: n.Keys}, schema.Unique)
	}
	p.add(addKeys, func(def *schema.Definition) error {
		if len(def.PrimaryKey) > 0 && t.unlessPresent(n, "PRIMARY") {
			return present("key", "PRIMARY", fault.TwoPrimaryKeys)
		}
		if len(def.PrimaryKey) > 0 {
			return fault.New(fault.ErrInvalid, "there is already a primary key").InTable(def.Name).
				Numbered(fault.TwoPrimaryKeys)
		}
		def.PrimaryKey = slices.Clone(columns)
		return nil
	})
}

func (t *translator) index(p *plan, n *ast.Constraint, kind schema.Kind) {
	ix := schema.IndexDef{Name: n.Name, Kind: kind}
	if !t.keyParts(&ix, n) {
		return
	}
	if option := n.Option; option != nil {
		if option.Tp == ast.IndexTypeHash && kind == schema.Sorted {
			ix.Kind = schema.Set
		} else if option.Tp == ast.IndexTypeRtree && kind == schema.Sorted {
			ix.Kind = schema.Geo
		}
		ix.Parser = fulltext.Parser(option.ParserName.L)
		t.Fail(ix.SetComment(option.Comment))
	}
	// Only a statement that declares the column is known to leave the key out.
	if ix.Kind == schema.Geo && t.tree.Types[strings.ToLower(ix.Columns[0])] == value.TypeGeometry {
		t.notice("%s is left out, since only POINT columns have a geo index", label("SPATIAL key", ix.Name))
		return
	}
	p.add(addKeys, func(def *schema.Definition) error {
		column := findColumn(def, ix.Columns[0])
		unusable := t.lenient && ix.Kind == schema.Geo && column >= 0 && def.Columns[column].Type.Base == value.TypeGeometry
		if name := cmp.Or(ix.Name, ix.Columns[0]); t.unlessPresent(n, name) && findIndex(def, name) >= 0 {
			return present("key", name, fault.DuplicateKeyName)
		}
		if !unusable {
			added := ix
			added.Columns, added.Parts = slices.Clone(ix.Columns), slices.Clone(ix.Parts)
			added.Template, added.Member = def.StoredTemplate(ix.Template), def.StoredTemplate(ix.Member)
			added.MirrorKey = def.StoredTemplate(ix.MirrorKey)
			def.Indexes = append(def.Indexes, added)
		}
		return nil
	})
}

func (t *translator) foreignKey(p *plan, n *ast.Constraint) {
	t.RefuseIf(n.Refer.Match == ast.MatchFull || n.Refer.Match == ast.MatchPartial, "MATCH FULL or PARTIAL in a foreign key")
	fk := schema.ForeignKey{
		Name: n.Name, Columns: t.keyColumns(n.Keys),
		Parent: t.TableName(n.Refer.Table), ParentColumns: t.keyColumns(n.Refer.IndexPartSpecifications),
		OnDelete: t.action(n.Refer.OnDelete.ReferOpt), OnUpdate: t.action(n.Refer.OnUpdate.ReferOpt),
		NoActionOnDelete: n.Refer.OnDelete.ReferOpt == ast.ReferOptionNoAction,
		NoActionOnUpdate: n.Refer.OnUpdate.ReferOpt == ast.ReferOptionNoAction,
	}
	p.add(addKeys, func(def *schema.Definition) error {
		if n.IfNotExists && findForeignKey(def, fk.Name) >= 0 {
			return present("key", fk.Name, fault.DuplicateKeyName)
		}
		added := fk
		added.Columns, added.ParentColumns = slices.Clone(fk.Columns), slices.Clone(fk.ParentColumns)
		def.ForeignKeys = append(def.ForeignKeys, added)
		return nil
	})
}

func (t *translator) action(option ast.ReferOptionType) schema.Action {
	switch option {
	case ast.ReferOptionCascade:
		return schema.Cascade
	case ast.ReferOptionSetNull:
		return schema.SetNull
	case ast.ReferOptionSetDefault:
		t.omit("SET DEFAULT in a foreign key")
	}
	return schema.Restrict
}

func dropIndex(def *schema.Definition, name string, ifExists bool) error {
	if strings.EqualFold(name, "primary") && len(def.PrimaryKey) > 0 {
		def.PrimaryKey = nil
		return nil
	}
	i := findIndex(def, name)
	if i < 0 {
		return cannotDrop(def, "index", name, ifExists)
	}
	def.Indexes = slices.Delete(def.Indexes, i, i+1)
	return nil
}

// dropKey drops an index. One that a foreign key has added goes only if the statement gives that another.
func (p *plan) dropKey(name string, ifExists bool) {
	var added bool
	isAdded := func(def *schema.Definition) bool {
		return slices.ContainsFunc(sqltext.AddedIndexes(def), func(ix schema.IndexDef) bool { return strings.EqualFold(ix.Name, name) })
	}
	p.add(dropKeys, func(def *schema.Definition) error {
		added = isAdded(def)
		if added {
			return nil
		}
		return dropIndex(def, name, ifExists)
	})
	p.add(finishTable, func(def *schema.Definition) error {
		if added && isAdded(def) {
			return fault.New(fault.ErrInvalid, "a foreign key needs it; drop that first").InIndex(def.Name, name).
				Numbered(neededByForeignKey)
		}
		return nil
	})
}

// declareAdded makes a declared index of the one, if any, that a foreign key has added and that is wanted.
func declareAdded(def *schema.Definition, wanted func(schema.IndexDef) bool) {
	added := sqltext.AddedIndexes(def)
	if i := slices.IndexFunc(added, wanted); i >= 0 {
		def.Indexes = append(def.Indexes, added[i])
	}
}

// dropForeignKey keeps the index that the key has added, as MySQL does; migrations go on to drop it by name.
func dropForeignKey(def *schema.Definition, name string, ifExists bool) error {
	i := findForeignKey(def, name)
	if i < 0 {
		return cannotDrop(def, "foreign key", name, ifExists)
	}
	declareAdded(def, func(ix schema.IndexDef) bool { return slices.Equal(ix.Columns, def.ForeignKeys[i].Columns) })
	def.ForeignKeys = slices.Delete(def.ForeignKeys, i, i+1)
	return nil
}

func renameIndex(def *schema.Definition, from, to string) error {
	declareAdded(def, func(ix schema.IndexDef) bool { return strings.EqualFold(ix.Name, from) })
	i := findIndex(def, from)
	if i < 0 {
		return unknown(def, "index", from).Numbered(fault.UnknownKey)
	}
	def.Indexes[i].Name = to
	return nil
}
