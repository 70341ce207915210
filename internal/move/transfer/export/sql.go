package export

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/views"
)

// The comments tell import whether the file is whole. The strict mode makes a
// value that does not fit an error.
const (
	opening = `-- relkey dump

SET NAMES utf8mb4;
SET @relkey_zone = @@time_zone, @relkey_mode = @@sql_mode, @relkey_checks = @@foreign_key_checks;
SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,STRICT_ALL_TABLES', foreign_key_checks = 0;
`
	closing = `
SET time_zone = @relkey_zone, sql_mode = @relkey_mode, foreign_key_checks = @relkey_checks;
-- Dump completed
`
)

// SQL writes the tables with their definitions, and then the views.
func (s *Source) SQL(ctx context.Context, out io.Writer) error {
	if _, err := io.WriteString(out, opening); err != nil {
		return err
	}
	constraints := map[string]bool{}
	for _, t := range s.Tables {
		var nextID uint64
		var err error
		if t.Auto() >= 0 {
			nextID, err = s.view.NextID(ctx, t)
		}
		if err == nil {
			_, err = io.WriteString(out, "\nDROP TABLE IF EXISTS "+sqltext.Name(t.Name())+";\n"+s.define(s.portable(t, constraints), nextID))
		}
		if err == nil {
			err = s.inserts(ctx, out, t)
		}
		if err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, s.createViews()+closing)
	return err
}

// createViews names no definers, who need not exist where the file is loaded.
func (s *Source) createViews() string {
	var text strings.Builder
	for _, v := range views.InOrder(s.Views) {
		portable := *v
		portable.Definer = ""
		text.WriteString("\nDROP VIEW IF EXISTS " + sqltext.Name(v.Name) + ";\n" + sqltext.CreateView(&portable) + ";\n")
	}
	return text.String()
}

// define returns the statements that make a table. Keys that MariaDB lacks are added in comments that only relkey runs.
func (s *Source) define(def schema.Definition, nextID uint64) string {
	var later string
	def.Indexes = slices.DeleteFunc(def.Indexes, func(ix schema.IndexDef) bool {
		add := sqltext.AddIndex(&def, &ix)
		ours := (ix.HasExpression() || ix.Parser != "") && !strings.Contains(add, "*/") && !strings.Contains(add, "/*")
		if ours {
			s.noteLostKey(def.Name, &ix)
			later += "/*M!999998 " + add + " */;\n"
		}
		return ours
	})
	return createTable(def, nextID) + ";\n" + later
}

func (s *Source) noteLostKey(table string, ix *schema.IndexDef) {
	if ix.Kind == schema.Unique {
		s.note("MariaDB cannot have the key %s.%s, so there its values are no longer unique", table, ix.Name)
	}
	if ix.Kind == schema.FullText {
		s.note("MariaDB cannot have the key %s.%s, so there MATCH cannot search its columns", table, ix.Name)
	}
}

// createTable puts the partitioning in a comment that only relkey runs: MariaDB
// partitions no table that has a foreign key or a POINT, or is referred to.
func createTable(def schema.Definition, nextID uint64) string {
	clause := strings.TrimSpace(sqltext.Partitioning(&def))
	// A column's name must not end the comment, or start another.
	if clause == "" || strings.Contains(clause, "*") {
		return sqltext.CreateTable(def, nextID)
	}
	def.Partitioning = nil
	return sqltext.CreateTable(def, nextID) + "\n/*M!999998 " + clause + " */"
}

// MariaDB's limits, in characters of four bytes.
const (
	rowCharacters = 16000
	keyCharacters = 768
)

// portable returns the table's definition within the limits of MariaDB that
// tables from CSV, PostgreSQL and SQLite run into. constraints holds the names of
// foreign keys so far, which MariaDB wants unique in a database.
func (s *Source) portable(t *schema.Table, constraints map[string]bool) schema.Definition {
	def := t.Def.Clone()
	for i := range def.ForeignKeys {
		fk := &def.ForeignKeys[i]
		fk.Name = schema.FreeName(fk.Name, func(name string) bool { return constraints[strings.ToLower(name)] })
		constraints[strings.ToLower(fk.Name)] = true
	}
	for i, r := range s.view.Parents(t) {
		if boundText(&def, r.From); len(r.ParentColumns) == 0 && r.Owner != nil {
			def.ForeignKeys[i].ParentColumns = r.Owner.Def.PrimaryKey
		}
	}
	for _, r := range s.view.Children(t) {
		boundText(&def, r.To)
	}
	keyAuto(&def, t)
	characters := 0
	for _, c := range def.Columns {
		if c.Type.Base == value.TypeVarChar && c.Type.Length <= rowCharacters {
			characters += c.Type.Length
		}
	}
	if characters > rowCharacters {
		unboundText(&def, t)
	}
	return def
}

// keyAuto gives the AUTO_INCREMENT column an index, unless it leads one as InnoDB demands.
func keyAuto(def *schema.Definition, t *schema.Table) {
	leads := func(ix *schema.Index) bool { return ix.Columns[0] == t.Auto() }
	if t.Auto() >= 0 && (t.Keyless() || !leads(t.Primary)) && !slices.ContainsFunc(t.Indexes, leads) {
		column := def.Columns[t.Auto()].Name
		name := schema.FreeName(column, func(name string) bool {
			return slices.ContainsFunc(def.Indexes, func(ix schema.IndexDef) bool { return strings.EqualFold(ix.Name, name) })
		})
		def.Indexes = append(def.Indexes, schema.IndexDef{Name: name, Kind: schema.Sorted, Columns: []string{column}})
	}
}

// boundText makes the columns of a foreign key VARCHAR, since TEXT cannot be in one.
func boundText(def *schema.Definition, columns []int) {
	for _, column := range columns {
		if typ := &def.Columns[column].Type; typ.Base == value.TypeText {
			typ.Base, typ.Length = value.TypeVarChar, keyCharacters/len(columns)
		}
	}
}

// unboundText makes the VARCHAR columns that are in no key TEXT, which does not
// count towards the size of a row.
func unboundText(def *schema.Definition, t *schema.Table) {
	for i := range def.Columns {
		keyed := slices.Contains(t.Key, i) || slices.ContainsFunc(t.Indexes, func(ix *schema.Index) bool { return slices.Contains(ix.Columns, i) })
		if typ := &def.Columns[i].Type; typ.Base == value.TypeVarChar && !keyed {
			typ.Base, typ.Length = value.TypeText, 4*typ.Length
		}
	}
}
