package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/sql/frontend"
)

func (a *app) sqlCommand() *cobra.Command {
	var files []string
	var encoding string
	p := &printer{app: a}
	cmd := &cobra.Command{
		Use:   "sql [SQL]",
		Short: "Run SQL, or open a shell",
		Long: `Runs MySQL statements from the files, then from the argument. With neither, it
reads standard input, or opens a shell on a terminal.

It stops at the first error. That statement changes nothing; those before it
stay done, unless they were inside BEGIN.`,
		Example: `  relkey sql "SELECT * FROM login ORDER BY login_times DESC LIMIT 10"
  relkey sql "EXPLAIN SELECT * FROM login WHERE name = 'fk'"
  relkey sql -f schema.sql -f rows.sql
  relkey sql --format csv < report.sql > report.csv
  relkey sql`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usageError("the SQL must be one argument; put it in quotes")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(files)+len(args) == 0 && isTerminal(a.stdin) {
				return a.shell(cmd, p)
			}
			sources, err := a.sqlSources(files, args, encoding)
			defer closeSources(sources)
			if err != nil {
				return err
			}
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error { return p.runSources(ctx, db, sources) })
		},
	}
	a.addResidentFlag(cmd)
	cmd.Flags().StringArrayVarP(&files, "file", "f", nil, "run the statements in `FILE`, or - for standard input; repeat for more")
	cmd.Flags().StringVar(&encoding, "encoding", "",
		"`ENCODING` of the files and standard input, such as windows-1252 or gbk (default: UTF-8)")
	p.addFlags(cmd)
	return cmd
}

// sqlSource is SQL text to run.
type sqlSource struct {
	io.ReadCloser
	charset charset.Charset
	// name is put before its errors. Only a file has one.
	name string
	// typed marks the argument, whose writes are confirmed as in the shell.
	typed bool
}

// sqlSources opens every file first, so that a wrong name changes nothing.
func (a *app) sqlSources(files, args []string, encoding string) ([]sqlSource, error) {
	given, err := lookupEncoding(encoding)
	if err != nil {
		return nil, err
	}
	if len(files)+len(args) == 0 {
		files = []string{"-"}
	}
	var sources []sqlSource
	for _, name := range files {
		if name == "-" {
			sources = append(sources, sqlSource{ReadCloser: io.NopCloser(a.stdin), charset: given})
			continue
		}
		file, err := openSQLFile(name)
		if err != nil {
			return sources, fmt.Errorf("cannot read %s: %w", name, err)
		}
		sources = append(sources, sqlSource{ReadCloser: file, charset: given, name: name})
	}
	for _, text := range args {
		if strings.HasSuffix(text, ".sql") && !strings.ContainsAny(text, " \t\n") {
			return sources, usageError("to run a file, write -f %s", text)
		}
		sources = append(sources, sqlSource{ReadCloser: io.NopCloser(strings.NewReader(text)), typed: true})
	}
	return sources, nil
}

func openSQLFile(name string) (*os.File, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, errors.New("it is a directory")
	}
	if input.IsCompressed(name) {
		return nil, errors.New("it is compressed; load a dump with relkey import")
	}
	file, err := os.Open(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return file, err
}

func closeSources(sources []sqlSource) {
	for _, source := range sources {
		_ = source.Close()
	}
}

// runSources runs them in one session, up to the first error.
func (p *printer) runSources(ctx context.Context, db *core.DB, sources []sqlSource) error {
	session := frontend.NewEngine(db).Session()
	defer session.Close()
	for _, source := range sources {
		b := batch{printer: p, db: db, session: session, source: source}
		if err := b.run(ctx); err != nil {
			if source.name != "" {
				err = fmt.Errorf("%s: %w", source.name, err)
			}
			return err
		}
	}
	if session.InTransaction() {
		return fault.New(fault.ErrInvalid, "the input ended with no COMMIT, so the open transaction is rolled back")
	}
	return nil
}
