package plan_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

const planIndent = "    "

// TestPlans plans the statements in testdata, with no server. Each ends with a semicolon,
// and has its plan below it, indented. Beside CREATE TABLE, queries and writes there are:
//
//	ROWS 5000 item;                       the size of a table
//	ROWS 20 item WHERE colour = 'red';    the size of a path, as plans print it
//	WITHOUT FULL SCANS SELECT ...;        sets Context.NoFullScan
//	AFTER WRITES SELECT ...;              as in a transaction that has written to every table
//
// A size holds until it is given again. The planner has to guess those that are not given.
func TestPlans(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.sql")
	if len(files) == 0 {
		t.Fatal("no files in testdata")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			db := &database{T: t, tables: map[string]*schema.Table{}, sizes: map[string]*size{}}
			got := db.transcript(string(text))
			for path, size := range db.sizes {
				if !size.asked {
					t.Errorf("no plan asks for the size of %s", path)
				}
			}
			if *update {
				err = os.WriteFile(file, []byte(got), 0o600)
			} else if got != string(text) {
				t.Errorf("go test -run TestPlans -update rewrites %s\n%s", file, firstDifference(got, string(text)))
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func firstDifference(got, want string) string {
	const linesBefore = 6
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	at := 0
	for at < min(len(gotLines), len(wantLines))-1 && gotLines[at] == wantLines[at] {
		at++
	}
	before := strings.Join(gotLines[max(at-linesBefore, 0):at], "\n")
	return fmt.Sprintf("%s\nline %d:\n got: %s\nwant: %s", before, at+1, gotLines[at], wantLines[at])
}

// database is all that the planner knows: definitions and sizes.
type database struct {
	*testing.T
	tables map[string]*schema.Table
	sizes  map[string]*size
}

type size struct {
	rows  float64
	asked bool
}

// transcript returns a file with the plans that its statements have now.
func (db *database) transcript(file string) string {
	var out, statement strings.Builder
	for line := range strings.Lines(file) {
		if strings.HasPrefix(line, planIndent) {
			continue
		}
		out.WriteString(line)
		if strings.HasPrefix(line, "--") {
			continue
		}
		statement.WriteString(line)
		if strings.HasSuffix(line, ";\n") {
			for _, planLine := range db.run(strings.Trim(statement.String(), ";\n")) {
				out.WriteString(planIndent + planLine + "\n")
			}
			statement.Reset()
		}
	}
	return out.String()
}

func (db *database) run(sql string) []string {
	var rows float64
	if _, err := fmt.Sscanf(sql, "ROWS %g", &rows); err == nil {
		path := strings.SplitN(sql, " ", 3)[2]
		db.sizes[path] = &size{rows: rows}
		return nil
	}
	c := plan.Context{Table: db.table, Size: db.size, Env: &expr.Env{Context: db.Context()}}
	sql, c.NoFullScan = strings.CutPrefix(sql, "WITHOUT FULL SCANS ")
	sql, dirty := strings.CutPrefix(sql, "AFTER WRITES ")
	if dirty {
		c.Dirty = func(*schema.Table) bool { return true }
	}
	tree, err := syntax.Parse(script.Text(sql), syntax.Mode{})
	db.check(sql, err)
	l := lower.New(tree)
	if create, ok := ddl.Translate(l, tree, false).(*ddl.CreateTable); ok {
		db.check(sql, l.Err)
		db.tables[create.Def.Name], err = schema.Resolve(create.Def)
		db.check(sql, err)
		return nil
	}
	statement := l.Statement(tree.Node)
	db.check(sql, l.Err)
	p, err := plan.Build(statement, c)
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	return formatPlan(p)
}

func (db *database) check(sql string, err error) {
	if err != nil {
		db.Fatalf("%s: %v", sql, err)
	}
}

func (db *database) table(name string) (*schema.Table, error) {
	if db.tables[name] == nil {
		return nil, fmt.Errorf("no table %s", name)
	}
	return db.tables[name], nil
}

func (db *database) size(t *schema.Table, path *plan.Path) (float64, bool) {
	known := db.sizes[t.Name()+prefixed(" WHERE ", formatConditions(t, path))]
	if known == nil {
		return 0, false
	}
	known.asked = true
	return known.rows, true
}
