// Package draft guesses the tables that describe hand-made keys, for a person to correct and adopt.
//
// It samples the keys and sorts them into families, whose names differ in one segment. Families of
// hashes and strings become tables, one at a time. Each table then claims the keys that its rows
// explain: its counter and its indexes. The families of sets that are left become tables of pairs.
package draft

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

// Schema is a draft.
type Schema struct {
	Tables []schema.Definition
	// Left has the patterns of the keys that no table describes.
	Left []keyspace.Branch
}

// String returns the draft as a script for relkey adopt.
func (s *Schema) String() string {
	var text strings.Builder
	text.WriteString("-- Drafted from a sample of the keys. Correct it, then run: relkey adopt -f FILE --dry-run\n")
	for _, def := range s.Tables {
		text.WriteString("\n" + sqltext.CreateTable(def, 0) + ";\n")
	}
	for i, b := range s.Left {
		if i == 0 {
			text.WriteString("\n-- No table describes these keys:\n")
		}
		fmt.Fprintf(&text, "-- %q (%s)\n", b.Pattern, b.Type)
	}
	return text.String()
}

type drafter struct {
	conn *conn.Conn
	view *store.View
	// prefix is the namespace's, which the names of keys here lack.
	prefix string
	// keys are those of the sample that nothing has claimed, in order.
	keys   []*key
	tables []schema.Definition
}

// Run drafts tables for the keys that match a filter, lie under prefix, and belong to no table of the view. It only reads.
func Run(ctx context.Context, v *store.View, prefix string, filter keyspace.Filter) (*Schema, error) {
	d := &drafter{conn: v.Conn(), view: v, prefix: prefix}
	if err := d.sample(ctx, filter); err != nil {
		return nil, err
	}
	for _, t := range candidates(families(d.keys)) {
		if err := d.draftTable(ctx, t); err != nil {
			return nil, err
		}
	}
	if err := d.draftPairs(ctx); err != nil {
		return nil, err
	}
	var left keyspace.Tree
	for _, k := range d.keys {
		left.Add(keyspace.Key{Name: k.name, Type: k.redisType()})
	}
	return &Schema{Tables: d.tables, Left: left.Branches()}, nil
}

// claim takes keys out of the sample.
func (d *drafter) claim(owned func(*key) bool) {
	d.keys = slices.DeleteFunc(d.keys, func(k *key) bool {
		k.claimed = owned(k)
		return k.claimed
	})
}

// tableName returns a free name for the table of a pattern: "user" for app:user:<id>.
func (d *drafter) tableName(p pattern, withSuffix bool) string {
	words := strings.Split(strings.TrimSuffix(p.prefix, ":"), ":")
	name := words[len(words)-1]
	// In book:book_id:<id>, the last word names the key.
	if len(words) > 1 && (idName.MatchString(name) || strings.HasPrefix(name, words[len(words)-2])) {
		name = words[len(words)-2]
	}
	taken := func(name string) bool {
		named := func(def schema.Definition) bool { return strings.EqualFold(def.Name, name) }
		return slices.ContainsFunc(d.tables, named) || slices.Contains(d.view.Names(), name)
	}
	if (withSuffix || taken(name)) && !idName.MatchString(p.suffix) {
		name += strings.ReplaceAll(p.suffix, ":", "_")
	}
	return schema.FreeName(name, taken)
}
