package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
)

func (a *app) adoptCommand() *cobra.Command {
	var file, encoding string
	var o adopt.Options
	cmd := &cobra.Command{
		Use:   "adopt -f SCHEMA.sql",
		Short: "Take over hand-made keys as tables",
		Long: `Takes over existing keys, which CREATE TABLE statements describe by templates.
No row is moved or rewritten. Missing index entries are built, and entries that
disagree with their rows are printed and then mended. Other keys under the same
prefixes are listed and left alone.

If something would make answers wrong, such as a duplicate unique value, it is
printed as an obstacle and nothing is changed. Stop the old writers first.`,
		Example: `  cat > schema.sql <<'END'
  CREATE TABLE user (
    id INT AUTO_INCREMENT PRIMARY KEY,
    email VARCHAR(200) NOT NULL,
    UNIQUE (email) COMMENT 'relkey: key=user:<email:raw>:id'
  ) COMMENT='relkey: row=user:<id>:hset seq=user:id';
  END
  relkey adopt -f schema.sql --dry-run
  relkey adopt -f schema.sql`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error {
				defs, err := a.readSchema(ctx, db, file, encoding)
				if err != nil {
					return err
				}
				return a.adopt(ctx, db, defs, o)
			})
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the CREATE TABLE statements from `FILE`, or - for standard input")
	cmd.Flags().StringVar(&encoding, "encoding", "", encodingHelp)
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "print the report, and write nothing")
	cmd.Flags().BoolVar(&o.Reformat, "respell", false, "rewrite values that writes would misread, such as 007 to 7 in an indexed column")
	_ = cmd.MarkFlagRequired("file")
	return cmd
}

func (a *app) readSchema(ctx context.Context, db *core.DB, path, encoding string) ([]schema.Definition, error) {
	given, err := lookupEncoding(encoding)
	if err != nil {
		return nil, err
	}
	in := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	defs, err := frontend.NewEngine(db).ReadSchema(ctx, in, given, func(text string) { a.notice("notice: %s", text) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return defs, nil
}

func (a *app) adopt(ctx context.Context, db *core.DB, defs []schema.Definition, o adopt.Options) error {
	// Keys are grouped by the template that they nearly fit.
	others, badFormat := map[string]*keyspace.Tree{}, false
	var near []string
	o.Foreign = func(f verify.Foreign) {
		if others[f.Near] == nil {
			others[f.Near], near = &keyspace.Tree{}, append(near, f.Near)
		}
		others[f.Near].Add(keyspace.Key{Name: f.Key, Type: f.Type})
	}
	o.Disagreement = func(p verify.Problem, obstacle bool) error {
		if obstacle {
			badFormat = badFormat || p.Kind == verify.BadFormat
			return a.printLine("obstacle: %s", p)
		}
		return a.printLine("disagrees: %s", p)
	}
	tables, err := adopt.Run(ctx, db.Catalog(), defs, o)
	for _, template := range near {
		err = errors.Join(err, a.printOthers(others[template], template))
	}
	var left int64
	for _, t := range tables {
		left += t.Left
		err = errors.Join(err, a.printFields(t))
		a.notice("%s", adoptionSummary(t, err == nil && !o.DryRun))
	}
	if badFormat {
		a.notice("--respell rewrites the misspelled values; a column declared as text keeps them")
	}
	switch {
	case err != nil:
		return err
	case o.DryRun && left > 0:
		return fmt.Errorf("the tables can be adopted, but %s would be left", quantity(left, "problem", "problems"))
	case left > 0:
		return fmt.Errorf("the tables are adopted, with %s left; relkey verify lists them", quantity(left, "problem", "problems"))
	case o.DryRun:
		a.notice("dry run: the tables can be adopted; nothing was changed")
	}
	return nil
}

func (a *app) printOthers(tree *keyspace.Tree, near string) error {
	note := ""
	if near != "" {
		note = "; if it belongs to " + near + ", whose values have : escaped, write <NAME:raw> there"
	}
	for _, b := range tree.Branches() {
		if err := a.printLine("not maintained: %s (%s, %s)%s", b.Pattern, b.Type, quantity(b.Keys, "key", "keys"), note); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printFields(t *adopt.Table) error {
	for _, column := range t.Empty {
		a.notice("%s: no row has a value for the column %s", t.Name, column)
	}
	for _, field := range slices.Sorted(maps.Keys(t.Fields)) {
		if err := a.printLine("no column: field %.100q of %s (%s)", field, t.Name, countRows(t.Fields[field])); err != nil {
			return err
		}
	}
	return nil
}

func adoptionSummary(t *adopt.Table, done bool) string {
	entries, disagreements := quantity(t.Missing, "index entry", "index entries"), quantity(t.Mendable, "disagreement", "disagreements")
	if done {
		return fmt.Sprintf("%s: adopted %s; built %s, mended %s", t.Name, countRows(t.Rows), entries, disagreements)
	}
	return fmt.Sprintf("%s: %s; %s to build, %s to mend, %s", t.Name, countRows(t.Rows), entries, disagreements, quantity(t.Obstacles, "obstacle", "obstacles"))
}
