package cli

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer/export"
)

type exportFlags struct {
	format, output string
	formulas       bool
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export [TABLE]...",
		Short: "Write tables as SQL, CSV, JSON Lines or xlsx",
		Long: `Writes the named tables, or all. SQL holds definitions and rows, and loads
into MariaDB and relkey. CSV and JSON Lines hold one table each, so for
several tables --output names a folder. An xlsx workbook has a sheet for each.`,
		Example: `  relkey export > backup.sql
  relkey export users --format csv
  relkey export --format jsonl --output tables/
  relkey export --output shop.xlsx`,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if f.output == "-" {
				f.output = ""
			}
			if named := filepath.Ext(strings.TrimSuffix(f.output, ".gz")); named == ".csv" || named == ".jsonl" || named == ".xlsx" {
				f.format = cmp.Or(f.format, named[1:])
			}
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error {
				source, err := export.Open(ctx, db.Catalog(), tables)
				if err != nil {
					return err
				}
				defer source.Close()
				if len(tables) > 0 && len(source.Views) > 0 && cmp.Or(f.format, "sql") != "sql" {
					return usageError("a view is exported only as sql; for its rows, run a SELECT with relkey sql")
				}
				return a.export(ctx, source, f)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "", "`FORMAT` of the output: sql, csv, jsonl or xlsx (default: the extension of --output, or sql)")
	flags.StringVarP(&f.output, "output", "o", "", "write to this `PATH`, a file or a folder, in place of standard output; a name that ends in .gz is compressed")
	flags.BoolVar(&f.formulas, "allow-formulas", false, formulasHelp)
	return cmd
}

func (a *app) export(ctx context.Context, source *export.Source, f exportFlags) error {
	if f.format == "" || f.format == "sql" {
		err := a.writeOutput(f.output, func(out io.Writer) error { return source.SQL(ctx, out) })
		for _, notice := range source.Notices {
			a.notice("%s", notice)
		}
		return err
	}
	if f.format == "xlsx" {
		if f.output == "" && isTerminal(a.stdout) {
			return usageError("xlsx is not text; name a file with --output")
		}
		return a.writeOutput(f.output, func(out io.Writer) error { return source.Workbook(ctx, out) })
	}
	info, err := os.Stat(f.output)
	folder := err == nil && info.IsDir() || strings.HasSuffix(f.output, "/") || len(source.Tables) != 1
	if folder && f.output == "" {
		return usageError("%s holds one table, and there are %d; name one, or a folder with --output", f.format, len(source.Tables))
	} else if folder {
		if err := os.MkdirAll(f.output, 0o750); err != nil {
			return err
		}
	}
	for _, t := range source.Tables {
		path := f.output
		if folder {
			path = filepath.Join(f.output, fileName(t.Name())+"."+f.format)
		}
		err := a.writeOutput(path, func(out io.Writer) error { return source.Rows(ctx, out, t, rowtext.Format(f.format), f.formulas) })
		if err != nil {
			return err
		}
	}
	return nil
}

// fileName escapes a table's name if it could lead out of the folder.
func fileName(table string) string {
	if strings.ContainsAny(table, `/\:%`) {
		return url.QueryEscape(table)
	}
	return table
}

// writeOutput calls write with standard output, or with a file that takes the
// place of the one at path only when it is whole.
func (a *app) writeOutput(path string, write func(io.Writer) error) error {
	if path == "" {
		return write(a.stdout)
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// A device, a pipe or a link is written through, never replaced.
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return cmp.Or(writeFile(file, path, write), file.Close())
	}
	return replaceFile(path, func(file io.Writer) error { return writeFile(file, path, write) })
}

func writeFile(file io.Writer, path string, write func(io.Writer) error) error {
	if !strings.HasSuffix(path, ".gz") {
		return write(file)
	}
	buffered := bufio.NewWriter(file)
	zipped := gzip.NewWriter(buffered)
	if err := write(zipped); err != nil {
		return err
	}
	return cmp.Or(zipped.Close(), buffered.Flush())
}
