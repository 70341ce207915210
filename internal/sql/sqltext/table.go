package sqltext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// ListOption ends the comment of a JSON column that is a list of tags.
const ListOption = "relkey: type=list"

// BlankOption is a further comment of an ENUM column whose empty member is MySQL's blank value, with the number 0.
const BlankOption = "relkey: blank=0"

// keyCharacters is how many characters fit in one of MariaDB's keys.
const keyCharacters = 768

// CreateTable returns the CREATE TABLE statement of a definition, without a
// delimiter. A nextID above 1 is given as AUTO_INCREMENT.
func CreateTable(def schema.Definition, nextID uint64) string {
	def = def.Shown()
	collation := Collation(&def)
	var lines []string
	for i := range def.Columns {
		lines = append(lines, column(&def.Columns[i], collation))
	}
	if len(def.PrimaryKey) > 0 {
		lines = append(lines, "PRIMARY KEY "+keyParts(&def, &schema.IndexDef{Kind: schema.Primary, Columns: def.PrimaryKey}))
	}
	for _, ix := range UniqueFirst(def.Indexes) {
		lines = append(lines, index(&def, &ix))
	}
	for _, fk := range def.ForeignKeys {
		lines = append(lines, foreignKey(fk))
	}
	for _, c := range def.Checks {
		lines = append(lines, strings.TrimSpace(constraintName(c.Name)+check(c.Condition)))
	}
	text := fmt.Sprintf("CREATE TABLE %s (\n  %s\n) ENGINE=InnoDB", Name(def.Name), strings.Join(lines, ",\n  "))
	if nextID > 1 && slices.ContainsFunc(def.Columns, func(c schema.Column) bool { return c.Auto }) {
		text += fmt.Sprintf(" AUTO_INCREMENT=%d", nextID)
	}
	return text + " DEFAULT CHARSET=" + collation.Charset() + " COLLATE=" + collation.String() +
		comment(" COMMENT=", def.FullComment()) + Partitioning(&def)
}

// Partitioning returns the clause that ends CREATE TABLE for a resolved definition, or "".
func Partitioning(def *schema.Definition) string {
	if def.Partitioning == nil {
		return ""
	}
	return fmt.Sprintf("\nPARTITION BY KEY %s PARTITIONS %d", names(def.PartitionColumns(), ","), def.Partitioning.Count)
}

// UniqueFirst returns indexes in the order in which MariaDB lists them.
func UniqueFirst(indexes []schema.IndexDef) []schema.IndexDef {
	var unique, others []schema.IndexDef
	for _, ix := range indexes {
		if ix.Kind == schema.Unique {
			unique = append(unique, ix)
		} else {
			others = append(others, ix)
		}
	}
	return append(unique, others...)
}

// Collation returns the collation of a table's columns that name none.
func Collation(def *schema.Definition) value.Collation {
	if def.Collation == nil {
		return value.GeneralCI
	}
	return *def.Collation
}

func comment(keyword, text string) string {
	if text == "" {
		return ""
	}
	return keyword + quote(text)
}

func column(c *schema.Column, tableCollation value.Collation) string {
	text := Name(c.Name) + " " + Type(c.Type)
	if HasCollation(c.Type) && c.Type.Collation != tableCollation {
		text += " CHARACTER SET " + c.Type.Collation.Charset() + " COLLATE " + c.Type.Collation.String()
	}
	blank := ""
	if c.Type.Blank {
		// Only relkey runs this: to other servers the member is an ordinary one.
		blank = " /*M!999998 COMMENT " + quote(BlankOption) + " */"
	}
	if c.Generated != nil {
		return text + generated(c) + blank + comment(" COMMENT ", c.Comment) + check(c.Check)
	}
	if c.NotNull {
		text += " NOT NULL"
	} else if c.Type.Base == value.TypeTimestamp {
		text += " NULL"
	}
	if initial := Default(c); initial != "" {
		text += " DEFAULT " + initial
	} else if !c.NotNull && !c.Auto {
		text += " DEFAULT NULL"
	}
	if c.OnUpdateNow {
		text += " ON UPDATE " + Now(c.Type)
	}
	if c.Auto {
		text += " AUTO_INCREMENT"
	}
	if c.Type.Base == value.TypeList {
		return text + comment(" COMMENT ", strings.TrimSpace(c.Comment+" "+ListOption)) + check(c.Check)
	}
	return text + blank + comment(" COMMENT ", c.Comment) + check(c.Check)
}

func index(def *schema.Definition, ix *schema.IndexDef) string {
	traits := ix.Kind.Traits()
	text := strings.TrimLeft(traits.Keyword+" KEY ", " ")
	if ix.Name != "" {
		text += Name(ix.Name) + " "
	}
	text += keyParts(def, ix)
	if traits.Keyword == "" && traits.Method == "HASH" {
		text += " USING HASH"
	}
	if ix.Parser != "" {
		text += " WITH PARSER " + Name(string(ix.Parser))
	}
	if ix.Where != nil {
		text += " WHERE " + ix.Where.Text
	}
	return text + comment(" COMMENT ", ix.FullComment())
}

func keyParts(def *schema.Definition, ix *schema.IndexDef) string {
	parts := make([]string, len(ix.Columns))
	for i, prefix := range prefixes(def, ix) {
		part := ix.Part(i)
		switch {
		case part.Expression != nil:
			parts[i] = "(" + part.Expression.Text + ")"
		case prefix > 0:
			parts[i] = fmt.Sprintf("%s(%d)", Name(ix.Columns[i]), prefix)
		default:
			parts[i] = Name(ix.Columns[i])
		}
		if part.Descending {
			parts[i] += " DESC"
		}
	}
	return "(" + strings.Join(parts, ",") + ")"
}

// prefixes returns the lengths that a key declares, and those without which MariaDB takes no plain key on long text.
func prefixes(def *schema.Definition, ix *schema.IndexDef) []int {
	lengths, sizes, total := make([]int, len(ix.Columns)), make([]int, len(ix.Columns)), 0
	for i, name := range ix.Columns {
		lengths[i] = ix.Part(i).Prefix
		at := slices.IndexFunc(def.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
		if at >= 0 {
			sizes[i] = cmp.Or(lengths[i], keySize(portable(def.Columns[at].Type)))
		}
		total += sizes[i]
	}
	plain := ix.Kind == schema.Primary || ix.Kind.Traits().Keyword == ""
	if total <= keyCharacters || !plain {
		return lengths
	}
	for i, size := range sizes {
		if share := KeyShare(len(sizes)); size > share {
			lengths[i] = share
		}
	}
	return lengths
}

// keySize returns about how many characters of a key a column takes.
func keySize(t value.Type) int {
	switch t.Base {
	case value.TypeText, value.TypeBlob, value.TypeJSON, value.TypeList, value.TypeGeometry:
		return keyCharacters + 1
	case value.TypeChar, value.TypeVarChar, value.TypeBinary, value.TypeVarBinary:
		return t.Length
	default:
		return 8
	}
}

func names(columns []string, separator string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = Name(name)
	}
	return "(" + strings.Join(quoted, separator) + ")"
}

func foreignKey(fk schema.ForeignKey) string {
	text := "FOREIGN KEY " + names(fk.Columns, ", ") + " REFERENCES " + Name(fk.Parent)
	if fk.Name != "" {
		text = "CONSTRAINT " + Name(fk.Name) + " " + text
	}
	if len(fk.ParentColumns) > 0 {
		text += " " + names(fk.ParentColumns, ", ")
	}
	return text + fk.Clauses()
}
