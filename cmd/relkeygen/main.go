// Relkeygen writes Go source for relkey: columns that the compiler checks, and structs for
// tables that exist.
//
// With -type it reads structs from the package in the current directory. For each struct T it
// writes a variable TColumns, which has a [relkey.Column] for each field:
//
//	//go:generate go tool relkeygen -type User,Book
//
// With -url it reads the named tables, or all, and writes a struct for each, with its columns:
//
//	go tool relkeygen -url redis://localhost:6379?namespace=shop -package store [TABLE]...
//
// The flag -o names the file to write, or - for the standard output.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"io"
	"os"
	"strings"

	_ "github.com/relkey/relkey/embedded" // For file: URLs.
)

// The exit statuses, as those of relkey.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// request is the command line.
type request struct {
	types, url, pkg, output string
	tables                  []string
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var r request
	flags := flag.NewFlagSet("relkeygen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&r.types, "type", "", "write the columns of the structs with these `NAMES`, joined by commas")
	flags.StringVar(&r.url, "url", "", "write structs for the tables at this `URL`: those that follow the flags, or all")
	flags.StringVar(&r.pkg, "package", "", "with -url, the package's `NAME` (default: that of go generate, or main)")
	flags.StringVar(&r.output, "o", "", "the `FILE` to write, or - (default: relkey_columns.go or relkey_tables.go)")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return exitDone
	} else if err != nil {
		return exitUsage
	}
	r.tables = flags.Args()
	if (r.types == "") == (r.url == "") || r.types != "" && (len(r.tables) > 0 || r.pkg != "") {
		fmt.Fprintln(stderr, "usage: relkeygen [-o FILE] -type NAMES")
		fmt.Fprintln(stderr, "       relkeygen [-o FILE] [-package NAME] -url URL [TABLE]...")
		return exitUsage
	}
	if err := r.serve(ctx, stdout); err != nil {
		fmt.Fprintln(stderr, "relkeygen:", err)
		return exitFailed
	}
	return exitDone
}

func (r *request) serve(ctx context.Context, stdout io.Writer) error {
	f, name, err := r.read(ctx)
	if err != nil {
		return err
	}
	source, err := f.source()
	if err != nil {
		return err
	}
	if r.output == "-" {
		_, err = stdout.Write(source)
		return err
	}
	return replace(cmp.Or(r.output, name), source)
}

// read returns the file to write, and its usual name.
func (r *request) read(ctx context.Context) (f *file, name string, err error) {
	if r.types != "" {
		f, err = fromStructs(ctx, strings.Split(r.types, ","))
		return f, "relkey_columns.go", err
	}
	pkg := cmp.Or(r.pkg, os.Getenv("GOPACKAGE"), "main")
	if !token.IsIdentifier(pkg) {
		return nil, "", fmt.Errorf("%q is not a name for a package", pkg)
	}
	f, err = fromTables(ctx, pkg, r.url, r.tables)
	return f, "relkey_tables.go", err
}

// replace writes a file, unless somebody else has written one of that name.
func replace(name string, source []byte) error {
	old, err := os.ReadFile(name)
	if err == nil && len(old) > 0 && !strings.HasPrefix(string(old), heading) {
		return fmt.Errorf("%s was not written by relkeygen; remove it, or name another file with -o", name)
	}
	return os.WriteFile(name, source, 0o666) //nolint:gosec // Source files are for all to read.
}
