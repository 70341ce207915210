package transfer

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// keepDistinct makes a key's columns binary if its rows are distinct under the
// source's collation and would be equal under relkey's. MySQL 8 tells "ß" from
// "s" and "a " from "a", for example, and utf8mb4_general_ci does not.
func (im *importer) keepDistinct(jobs []*job) error {
	for _, j := range jobs {
		if j.Action == Increase || j.source.Borrowed {
			continue
		}
		keys := [][]string{j.def.PrimaryKey}
		for _, ix := range j.def.Indexes {
			if ix.Kind == schema.Unique {
				keys = append(keys, ix.Columns)
			}
		}
		for _, key := range keys {
			example, err := findClash(j.source, key)
			if err != nil {
				return err
			}
			for i := 0; example != "" && i < len(key); i++ {
				im.makeBinary(jobs, j, key[i], example)
			}
		}
	}
	return nil
}

func folds(c *schema.Column) bool {
	return c != nil && c.Type.IsText() && c.Type.Collation == value.GeneralCI
}

// makeBinary changes a column, and those that foreign keys tie to it.
func (im *importer) makeBinary(jobs []*job, j *job, name, example string) {
	column := j.source.Column(name)
	if !folds(column) || j.Action == Increase {
		return
	}
	column.Type.Collation = value.Binary
	im.set.Note("%s.%s compares as binary, because utf8mb4_general_ci would take the key %s for another row's", j.def.Name, column.Name, example)
	for _, child := range jobs {
		for _, fk := range child.def.ForeignKeys {
			at := slices.IndexFunc(jobs, func(parent *job) bool { return parent.def.Name == fk.Parent })
			for i := 0; at >= 0 && i < min(len(fk.Columns), len(fk.ParentColumns)); i++ {
				if jobs[at] == j && strings.EqualFold(fk.ParentColumns[i], name) {
					im.makeBinary(jobs, child, fk.Columns[i], example)
				} else if child == j && strings.EqualFold(fk.Columns[i], name) {
					im.makeBinary(jobs, jobs[at], fk.ParentColumns[i], example)
				}
			}
		}
	}
}

// findClash returns a key that folds to another row's although it differs by
// more than case, or "". One of two such keys is beyond plain ASCII, so only
// those are remembered.
func findClash(t *stage.Table, key []string) (string, error) {
	if !slices.ContainsFunc(key, func(name string) bool { return folds(t.Column(name)) }) {
		return "", nil
	}
	seed, odd := maphash.MakeSeed(), map[uint64]uint64{}
	for pass := 0; pass == 0 || pass == 1 && len(odd) > 0; pass++ {
		for record, err := range t.Records() {
			if err != nil {
				return "", err
			}
			parts := keyTexts(record, key)
			if parts == nil || pass == 0 && !slices.ContainsFunc(parts, beyondPlain) {
				continue
			}
			keyText := strings.Join(parts, ", ")
			for i, name := range key {
				parts[i] = t.Column(name).Type.Collation.Fold(parts[i])
			}
			folded, lowered := maphash.String(seed, strings.Join(parts, "\x00")), maphash.String(seed, strings.ToLower(keyText))
			if other, seen := odd[folded]; seen && other != lowered {
				return value.Text(keyText).Brief(), nil
			} else if pass == 0 {
				odd[folded] = lowered
			}
		}
	}
	return "", nil
}

// keyTexts returns a record's cells for the columns, or nil if one has no value.
func keyTexts(record stage.Record, key []string) []string {
	parts := make([]string, len(key))
	for i, name := range key {
		at, given := record.Given(name)
		if !given {
			return nil
		}
		parts[i] = record.Cells[at].Text
	}
	return parts
}

func beyondPlain(text string) bool {
	return strings.HasSuffix(text, " ") || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
