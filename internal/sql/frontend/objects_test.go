package frontend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// gives runs statements, and checks what the last one prints.
func gives(t *testing.T, s *frontend.Session, want string, statements ...string) {
	t.Helper()
	var got string
	for _, text := range statements {
		got = output(t, s, text)
	}
	if !strings.Contains(got, want) {
		t.Fatalf("%s\ngives %q, want %q", statements, got, want)
	}
}

func TestAnotherProcessSeesViewsChange(t *testing.T) {
	url := servertest.Redis(t)
	db := tabletest.Open(t, url)
	writer, reader := frontend.NewEngine(db).Session(), openEngine(t, url, db.Space().Namespace()).Session()
	gives(t, writer, "affected: 2", "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT t VALUES (1), (2)")
	gives(t, reader, "no such table", "SELECT * FROM v")
	for _, step := range []struct{ change, want string }{
		{"CREATE VIEW v AS SELECT id FROM t WHERE id = 1", "id\n1\n"},
		{"ALTER VIEW v AS SELECT id FROM t WHERE id = 2", "id\n2\n"},
		{"CREATE OR REPLACE VIEW v AS SELECT 3 n", "n\n3\n"},
		{"DROP VIEW v", "no such table"},
	} {
		output(t, writer, step.change)
		gives(t, reader, step.want, "SELECT * FROM v")
	}
	gives(t, reader, "id\n1\n", "CREATE VIEW v AS SELECT id FROM t WHERE id = 1", "SELECT * FROM v FOR UPDATE")
	output(t, writer, "ALTER VIEW v AS SELECT id FROM t WHERE id = 2")
	gives(t, reader, "id\n2\n", "SELECT * FROM v FOR UPDATE")
	output(t, writer, "ALTER VIEW v AS SELECT 1 id")
	gives(t, reader, "cannot be changed", "DELETE FROM v")
	output(t, writer, "ALTER VIEW v AS SELECT id FROM t")
	gives(t, reader, "affected: 2", "DELETE FROM v")
}

func TestTemporaryTablesArePrivateAndEnd(t *testing.T) {
	url := servertest.Redis(t)
	db := tabletest.Open(t, url)
	engine := frontend.NewEngine(db)
	first, second := engine.Session(), engine.Session()
	gives(t, first, "a\n1\n", "CREATE TABLE t SELECT 1 a", "SELECT * FROM t")
	gives(t, first, "a\n2\n", "CREATE TEMPORARY TABLE t SELECT 2 a", "SELECT * FROM t")
	gives(t, second, "a\n1\n", "SELECT * FROM t")
	gives(t, second, "a\n3\n", "CREATE TEMPORARY TABLE t SELECT 3 a", "SELECT * FROM t")
	gives(t, first, "a\n2\n", "SELECT * FROM t")

	tables := func() int { return len(must(db.Catalog().Refresh(t.Context())).Tables()) }
	first.Close()
	other := tabletest.Connect(t, url, db.Space().Namespace()).Catalog()
	must(other.Refresh(t.Context()))
	if err := other.Sweep(t.Context()); err != nil || tables() != 2 {
		t.Fatalf("%d tables with one session open, %v", tables(), err)
	}

	// This is what the lease of a dead process comes to.
	owner := must(other.Refresh(t.Context())).Tables()[1].Def.Owner
	tabletest.Do(t, db, "SET", db.Space().Owner(owner), "token 1")
	if err := other.Sweep(t.Context()); err != nil || tables() != 1 {
		t.Fatalf("%d tables after the owner's death, %v", tables(), err)
	}
	second.Close()
}

func TestViewsCannotMultiplyWithoutBound(t *testing.T) {
	s := frontend.NewEngine(tabletest.Open(t, "mem:")).Session()
	output(t, s, "CREATE TABLE v0 SELECT 1 n")
	for i := range 13 {
		output(t, s, fmt.Sprintf("CREATE VIEW v%d AS SELECT n + n AS n FROM v%d", i+1, i))
	}
	gives(t, s, "n\n4096\n", "SELECT * FROM v12")
	gives(t, s, "ALGORITHM=TEMPTABLE", "SELECT * FROM v13")
	gives(t, s, "n\n8192\n", "ALTER ALGORITHM=TEMPTABLE VIEW v1 AS SELECT n + n AS n FROM v0", "SELECT * FROM v13")
}
