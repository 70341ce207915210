package transfer_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/export"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// run returns a program's standard output.
func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// fixture is a database that is audited at the end, and a folder for files.
type fixture struct {
	*testing.T
	db  *core.DB
	dir string
}

func newFixture(t *testing.T) *fixture { return fixtureAt(t, servertest.Redis(t)) }

func fixtureAt(t *testing.T, url string) *fixture {
	return &fixture{t, tabletest.Open(t, url), t.TempDir()}
}

// file writes a file and returns its path.
func (f *fixture) file(name, content string) string {
	path := filepath.Join(f.dir, name)
	check(f, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f *fixture) load(opts transfer.Options, sources ...string) *transfer.Summary {
	f.Helper()
	summary, err := transfer.Import(f.Context(), f.db, sources, opts)
	check(f, err)
	return summary
}

// refuses checks that an import fails with a message of one line that has all
// the parts, and that no table has changed.
func (f *fixture) refuses(opts transfer.Options, source string, parts ...string) {
	f.Helper()
	before := f.export()
	_, err := transfer.Import(f.Context(), f.db, []string{source}, opts)
	if err == nil || strings.Contains(err.Error(), "\n") {
		f.Fatalf("got the error %q, want one line with %q", err, parts)
	}
	contains(f, err.Error(), parts...)
	equal(f, f.export(), before)
}

func (f *fixture) export(tables ...string) string {
	var out strings.Builder
	source := must(export.Open(f.Context(), f.db.Catalog(), tables))
	defer source.Close()
	check(f, source.SQL(f.Context(), &out))
	return out.String()
}

func (f *fixture) exportAs(format rowtext.Format, table string) string {
	var out strings.Builder
	source := must(export.Open(f.Context(), f.db.Catalog(), []string{table}))
	defer source.Close()
	check(f, source.Rows(f.Context(), &out, source.Tables[0], format, false))
	return out.String()
}

func (f *fixture) table(name string) *schema.Table {
	return must(must(f.db.Catalog().Refresh(f.Context())).Table(name))
}

// rows formats a table's rows as SQL values: commas between values, and a space between rows.
func (f *fixture) rows(table string) string {
	var lines []string
	for _, row := range tabletest.Rows(f, f.db, table) {
		var values []string
		for _, v := range row[:f.table(table).Visible()] {
			values = append(values, v.SQL())
		}
		lines = append(lines, strings.Join(values, ","))
	}
	return strings.Join(lines, " ")
}

func (f *fixture) columns(table string) string {
	var columns []string
	for _, c := range f.table(table).Def.Columns {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	return strings.Join(columns, ", ")
}

func (f *fixture) counts() map[string]int {
	view, counts := must(f.db.Catalog().Refresh(f.Context())), map[string]int{}
	for _, t := range view.Tables() {
		counts[t.Name()] = int(must(view.Reader().Count(f.Context(), t)))
	}
	return counts
}

// remarks returns all that a summary says besides counts.
func remarks(summary *transfer.Summary) string { return fmt.Sprint(summary.Skipped, summary.Notes) }

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	g, w, same := fmt.Sprint(got), fmt.Sprint(want), 0
	for same < min(len(g), len(w)) && g[same] == w[same] {
		same++
	}
	from := max(same-150, 0)
	t.Fatalf("from byte %d, got\n%.400s\nwant\n%.400s", from, g[from:], w[from:])
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// tool returns a client program of a database server, which comes with the server.
func tool(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") != "true" {
		t.Skip(name, "is not installed")
	}
	return exec.Command(name, args...)
}
