package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/transfer"
	"github.com/relkey/relkey/internal/transfer/infer"
	"github.com/relkey/relkey/internal/transfer/input"
	"github.com/relkey/relkey/internal/transfer/mysql"
	"github.com/relkey/relkey/internal/value"
)

// importFlags holds the flags that need more than copying into the options.
type importFlags struct {
	transfer.Options
	add, upsert, replace                         bool
	format, layout, keys, order, mark, delimiter string
	unique, index, types                         []string
	skipLines                                    int
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import SOURCE...",
		Short: "Bring in dumps, CSV and JSON files, or a live database",
		Long: `Import reads MySQL, MariaDB and plain pg_dump files, CSV, TSV, JSON and JSON
Lines, plain or gzip, from files or from standard input (-). It also reads
live databases: mysql://USER@HOST/DATABASE, postgres://... and sqlite:FILE.

All sources make one import, which changes all its tables or none.`,
		Example: `  relkey import dump.sql.gz
  relkey import schema.sql data.sql
  relkey import users.csv --pk id --unique email --index created_at
  relkey import changes.jsonl --table users --upsert --skip-bad bad.jsonl
  relkey import postgres://app@localhost/shop --tables 'order*' --dry-run`,
		RunE: func(cmd *cobra.Command, sources []string) error {
			if len(sources) == 0 && isTerminal(a.stdin) {
				return usageError("name a file, a database URL, or - for standard input")
			} else if len(sources) == 0 {
				sources = []string{input.Stdin}
			}
			if err := f.parse(cmd); err != nil {
				return err
			}
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error {
				bar := newProgressBar(a.stderr)
				f.Stdin, f.Progress = a.stdin, bar.show
				summary, err := transfer.Import(ctx, db, sources, f.Options)
				if bar.clear(); err != nil {
					return err
				}
				return printSummary(a.stdout, summary, &f.Options)
			})
		},
	}
	f.declare(cmd)
	return cmd
}

func (f *importFlags) declare(cmd *cobra.Command) {
	flags, sheet := cmd.Flags(), &f.Sheet
	flags.SortFlags = false
	flags.BoolVar(&f.add, "append", false, "add the rows to a table that exists")
	flags.BoolVar(&f.upsert, "upsert", false, "add the rows, and update those whose key exists")
	flags.BoolVar(&f.replace, "replace", false, "replace a table that exists")
	flags.BoolVar(&f.DryRun, "dry-run", false, "show tables, key templates and estimated memory, and write nothing")
	flags.StringSliceVar(&f.Filter.Include, "tables", nil, "import only the tables that match these `PATTERNS`, such as user,order*")
	flags.StringSliceVar(&f.Filter.Exclude, "exclude", nil, "leave out the tables that match these `PATTERNS`")
	flags.StringVar(&f.layout, "layout", "", "`LAYOUT` of rows: hash (default), json or columns")
	flags.StringVar(&f.keys, "keys", "", "with the `STYLE` named, keys hold the key column's name, as in book:book_id:5")
	flags.StringVar(&f.SkipBad, "skip-bad", "", "write bad rows to `FILE` and import the rest")
	flags.BoolVar(&f.AllowOrphans, "allow-orphans", false, "import rows whose foreign key finds no parent")
	flags.BoolVar(&f.AllowIncomplete, "allow-incomplete", false, "import a file that lacks its ending")
	flags.StringVar(&f.format, "format", "", "`FORMAT` of the files: mysql, postgres, csv, tsv, json or jsonl (default: detected)")
	flags.StringVar(&f.Encoding, "encoding", "", "`ENCODING` of the files, such as windows-1252 or gbk (default: UTF-8, or UTF-16 if detected)")
	flags.StringVar(&sheet.Table, "table", "", "CSV, JSON: the table's `NAME` (default: the file's)")
	flags.StringSliceVar(&sheet.PrimaryKey, "pk", nil, "CSV, JSON: the `COLUMNS` of the primary key")
	flags.StringArrayVar(&f.unique, "unique", nil, "CSV, JSON: the `COLUMNS` of one unique key; repeat for more")
	flags.StringArrayVar(&f.index, "index", nil, "CSV, JSON: the `COLUMNS` of one index; repeat for more")
	flags.StringArrayVar(&f.types, "type", nil, "CSV, JSON: a `COLUMN=TYPE` in place of the inferred type; * stands for the other columns")
	flags.StringArrayVar(&sheet.Nulls, "null", nil, "CSV, JSON: a `TEXT` that means NULL, such as n/a")
	flags.StringVar(&f.order, "date-order", "", "CSV, JSON: the `ORDER` in dates such as 03/04/2025: dmy or mdy")
	flags.StringVar(&f.mark, "decimal", "", "CSV: the decimal `MARK`: point or comma")
	flags.StringVar(&f.delimiter, "delimiter", "", "CSV: the `CHARACTER` between fields, or tab (default: detected)")
	flags.IntVar(&f.skipLines, "skip-lines", 0, "CSV: the `N` lines above the header (default: detected)")
	flags.IntVar(&sheet.CSV.SkipFirst, "skip-first", 0, "CSV: the `N` rows under the header that are not data")
	flags.IntVar(&sheet.CSV.SkipLast, "skip-last", 0, "CSV: the `N` rows at the end that are not data")
	flags.BoolVar(&sheet.CSV.NoHeader, "no-header", false, "CSV: the first row is data")
	flags.BoolVar(&sheet.CSV.NoQuotes, "no-quotes", false, "CSV: quotes are ordinary characters")
	flags.BoolVar(&sheet.CSV.Quotes, "quotes", false, "CSV: quotes enclose a field even across lines that look like rows")
	flags.BoolVar(&sheet.Verbatim, "verbatim", false, "CSV: keep spaces around fields, apostrophes before formulas, and rows of totals, units or repeated headers")
	cmd.MarkFlagsMutuallyExclusive("append", "upsert", "replace")
	cmd.MarkFlagsMutuallyExclusive("quotes", "no-quotes")
}

// oneOf checks a flag that has a fixed set of values, or none.
func oneOf(flag, given string, allowed ...string) error {
	if given != "" && !slices.Contains(allowed, given) {
		return usageError("--%s takes %s, not %q", flag, strings.Join(allowed, ", "), given)
	}
	return nil
}

func (f *importFlags) parse(cmd *cobra.Command) error {
	f.Format, f.Layout, f.Named = input.Format(f.format), schema.Layout(f.layout), f.keys == "named"
	f.Sheet.Style = infer.Style{Order: infer.Order(f.order), Mark: infer.Mark(f.mark)}
	switch {
	case f.add:
		f.Existing = transfer.Append
	case f.upsert:
		f.Existing = transfer.Upsert
	case f.replace:
		f.Existing = transfer.Replace
	}
	for _, columns := range f.unique {
		f.Sheet.Unique = append(f.Sheet.Unique, strings.Split(columns, ","))
	}
	for _, columns := range f.index {
		f.Sheet.Indexes = append(f.Sheet.Indexes, strings.Split(columns, ","))
	}
	if cmd.Flags().Changed("skip-lines") {
		f.Sheet.CSV.SkipLines = &f.skipLines
	}
	if min(f.skipLines, f.Sheet.CSV.SkipFirst, f.Sheet.CSV.SkipLast) < 0 {
		return usageError("--skip-lines, --skip-first and --skip-last cannot be negative")
	}
	if _, err := input.Encoding(cmp.Or(f.Encoding, "utf-8")); err != nil {
		return usageError("%v", err)
	}
	return cmp.Or(
		oneOf("format", f.format, "mysql", "postgres", "csv", "tsv", "json", "jsonl"),
		oneOf("layout", f.layout, "hash", "json", "columns"),
		oneOf("keys", f.keys, "named", "plain"),
		oneOf("date-order", f.order, "dmy", "mdy"),
		oneOf("decimal", f.mark, "point", "comma"),
		f.parseDelimiter(), f.parseTypes(),
	)
}

func (f *importFlags) parseDelimiter() error {
	switch {
	case f.delimiter == "tab" || f.delimiter == `\t`:
		f.Sheet.CSV.Separator = '\t'
	case len(f.delimiter) == 1 && f.delimiter[0] < 0x80 && !strings.ContainsAny(f.delimiter, "\"\r\n"):
		f.Sheet.CSV.Separator = f.delimiter[0]
	case f.delimiter != "":
		return usageError("--delimiter takes one ASCII character, or tab, not %q", f.delimiter)
	}
	return nil
}

func (f *importFlags) parseTypes() error {
	f.Sheet.Types = map[string]value.Type{}
	for _, pair := range f.types {
		column, spelling, _ := strings.Cut(pair, "=")
		typ, err := mysql.ParseType(spelling)
		if err != nil {
			return usageError("--type takes COLUMN=TYPE, such as zip=varchar(10): %v", err)
		}
		f.Sheet.Types[column] = typ
	}
	return nil
}
