package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/mysql"
)

// importFlags holds the flags that need more than copying into the options.
type importFlags struct {
	transfer.Options
	add, upsert, replace                         bool
	format, layout, keys, order, mark, delimiter string
	zone                                         string
	unique, index, types                         []string
	skipLines                                    int
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import SOURCE...",
		Short: "Bring in dumps, CSV, JSON and xlsx files, or a live database",
		Long: `Reads MySQL, MariaDB and plain pg_dump files, CSV, TSV, JSON, JSON Lines and
xlsx, from files or from standard input (-). They may be compressed with gzip,
bzip2, xz, zstd or zip. The flags for CSV also apply to a workbook's sheets.
It also reads live databases: mysql://USER@HOST/DATABASE, postgres://... and sqlite:FILE.

All sources make one import, which changes all its tables or none.`,
		Example: `  relkey import dump.sql.gz
  relkey import schema.sql data.sql
  relkey import users.csv --pk id --unique email --index created_at
  relkey import shop.xlsx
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
				return printSummary(a.stdout, summary, &f.Options, a.location(cmd))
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
	addFilterFlags(flags, "import", &f.Filter)
	flags.StringVar(&f.layout, "layout", "", "`LAYOUT` of the rows: hash, json or columns (default: the source's, or hash)")
	flags.StringVar(&f.keys, "keys", "", "`STYLE` of the key names: plain as in book:5, or named as in book:book_id:5 (default: the source's, or plain)")
	flags.StringVar(&f.SkipBad, "skip-bad", "", "write bad rows to `FILE` and import the rest")
	flags.BoolVar(&f.AllowOrphans, "allow-orphans", false, "import the rows whose foreign key finds no parent")
	flags.BoolVar(&f.AllowIncomplete, "allow-incomplete", false, "import a file that lacks its ending")
	flags.StringVar(&f.format, "format", "", "`FORMAT` of the files: mysql, postgres, csv, tsv, json, jsonl or xlsx (default: detected)")
	flags.StringVar(&f.Encoding, "encoding", "", encodingHelp)
	flags.StringVar(&f.zone, "time-zone", "", "time `ZONE` of a dump that names none, such as +08:00 or Asia/Shanghai (default: the URL's time_zone, or UTC)")
	flags.StringVar(&sheet.Table, "table", "", "CSV, JSON: the table's `NAME` (default: the file's)")
	flags.StringSliceVar(&sheet.PrimaryKey, "pk", nil, "CSV, JSON: the `COLUMNS` of the primary key")
	flags.StringArrayVar(&f.unique, "unique", nil, "CSV, JSON: the `COLUMNS` of one unique key; repeat for more")
	flags.StringArrayVar(&f.index, "index", nil, "CSV, JSON: the `COLUMNS` of one index; repeat for more")
	flags.StringArrayVar(&f.types, "type", nil, "CSV, JSON: a `COLUMN=TYPE` in place of the inferred type; * stands for the other columns")
	flags.StringArrayVar(&sheet.Nulls, "null", nil, "CSV, JSON: a `TEXT` that means NULL, such as n/a; repeat for more")
	flags.StringVar(&f.order, "date-order", "", "CSV, JSON: the `ORDER` in dates such as 03/04/2025: dmy or mdy (default: detected)")
	flags.StringVar(&f.mark, "decimal-mark", "", "CSV: the decimal `MARK`: point or comma (default: detected)")
	flags.StringVar(&f.delimiter, "delimiter", "", "CSV: the `CHARACTER` between fields, or tab (default: detected)")
	flags.IntVar(&f.skipLines, "skip-lines", 0, "CSV: skip `N` lines above the header (default: detected)")
	flags.IntVar(&sheet.CSV.SkipFirst, "skip-first-rows", 0, "CSV: skip `N` rows under the header, such as one of units")
	flags.IntVar(&sheet.CSV.SkipLast, "skip-last-rows", 0, "CSV: skip `N` rows at the end, such as one of totals")
	flags.BoolVar(&sheet.CSV.NoHeader, "no-header", false, "CSV: read the first row as data")
	flags.BoolVar(&sheet.CSV.NoQuotes, "no-quotes", false, "CSV: read quotes as ordinary characters")
	flags.BoolVar(&sheet.CSV.TrustQuotes, "trust-quotes", false, "CSV: let quotes enclose a field even across lines that look like rows")
	flags.BoolVar(&sheet.Verbatim, "verbatim", false, "CSV: keep spaces around fields, apostrophes before formulas, and rows of totals, units or repeated headers")
	cmd.MarkFlagsMutuallyExclusive("append", "upsert", "replace")
	cmd.MarkFlagsMutuallyExclusive("trust-quotes", "no-quotes")
}

func (f *importFlags) parse(cmd *cobra.Command) error {
	f.Format, f.Layout = input.Format(f.format), schema.Layout(f.layout)
	if f.keys != "" {
		f.Named = new(f.keys == "named")
	}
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
		return usageError("--skip-lines, --skip-first-rows and --skip-last-rows cannot be negative")
	}
	_, err := lookupEncoding(f.Encoding)
	return cmp.Or(err, f.parseZone(), f.parseDelimiter(), f.parseTypes())
}

func (f *importFlags) parseZone() error {
	if f.zone == "" {
		return nil
	}
	zone, known := value.ParseZone(f.zone)
	if !known {
		return usageError("--time-zone takes an offset such as +08:00, or a name such as Asia/Shanghai, not %q", f.zone)
	}
	f.Zone = &zone
	return nil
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
		column, typeName, _ := strings.Cut(pair, "=")
		typ, err := mysql.ParseType(typeName)
		if err != nil {
			return usageError("--type takes COLUMN=TYPE, such as zip=varchar(10): %v", err)
		}
		f.Sheet.Types[column] = typ
	}
	return nil
}

const encodingHelp = "`ENCODING` of the files, such as windows-1252 or gbk (default: what the file declares, or UTF-8)"

// lookupEncoding returns the character set that --encoding names, if it is given.
func lookupEncoding(name string) (given charset.Charset, err error) {
	if name == "" {
		return given, nil
	}
	given, err = charset.Lookup(name)
	if err != nil {
		return given, usageError("%v", err)
	}
	return given, nil
}
