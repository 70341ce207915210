package faults

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// jobRows are enough for several steps of every job.
const jobRows = 600

const ordersTable = `CREATE TABLE o (id INT AUTO_INCREMENT PRIMARY KEY, code VARCHAR(20), note VARCHAR(100), price DECIMAL(6,1),
	UNIQUE (code), KEY (price), KEY (note) USING HASH) AUTO_INCREMENT=9000`

// longJob is work on the table o that takes many writes.
type longJob struct {
	name string
	// prepare makes the state before the job. placement ends a CREATE TABLE.
	prepare func(t *testing.T, db *core.DB, placement string)
	run     func(ctx context.Context, t *testing.T, db *core.DB, placement string) error
}

var longJobs = []longJob{
	{"copy", withOrders, statement("ALTER TABLE o MODIFY note VARCHAR(90)")},
	{"index build", withOrders, statement("CREATE INDEX by_note ON o (note, price)")},
	{"index drop", withOrders, statement("DROP INDEX code ON o")},
	{"column fill", withOrders, statement("ALTER TABLE o ADD c INT DEFAULT 7")},
	{"several clauses", withOrders, statement("ALTER TABLE o ADD c INT DEFAULT 7, ADD KEY (c), DROP note, MODIFY price DECIMAL(7,2)")},
	{"truncate", withOrders, statement("TRUNCATE o")},
	{"drop", withOrders, statement("DROP TABLE IF EXISTS o")},
	{"import", func(*testing.T, *core.DB, string) {}, importing(transfer.Replace, "new", 0)},
	{"replacing import", withOrders, importing(transfer.Replace, "new", 0)},
	{"upserting import", withOrders, importing(transfer.Upsert, "new", jobRows/2)},
	{"adoption", withHandMadeKeys, adopting},
}

func orderRows(note string, offset int) string {
	rows := make([]string, jobRows)
	for i := range rows {
		id := offset + i + 1
		rows[i] = fmt.Sprintf("(%d, 'c%d', '%s%d', %d.5)", id, id, note, id%7, id%50)
	}
	return "INSERT INTO o VALUES " + strings.Join(rows, ",") + ";"
}

func withOrders(t *testing.T, db *core.DB, placement string) {
	sqlrun.Must(t, db, ordersTable+placement+";"+orderRows("old", 0))
}

func withHandMadeKeys(t *testing.T, db *core.DB, _ string) {
	const script = "for id = 1, ARGV[1] do redis.call('HSET', KEYS[1] .. id, 'code', 'c' .. id, 'note', 'n', 'price', '1.5') end"
	prefix := db.Space().Prefix() + "o:"
	eval := db.Conn().B().Eval().Script(script).Numkeys(1).Key(prefix).Arg(fmt.Sprint(jobRows))
	must(db.Conn().Write(t.Context(), eval.Build()))(t)
}

func statement(sql string) func(context.Context, *testing.T, *core.DB, string) error {
	return func(ctx context.Context, _ *testing.T, db *core.DB, _ string) error {
		_, err := sqlrun.Try(ctx, frontend.NewEngine(db), sql)
		return err
	}
}

func importing(mode transfer.Mode, note string, offset int) func(context.Context, *testing.T, *core.DB, string) error {
	return func(ctx context.Context, t *testing.T, db *core.DB, placement string) error {
		dump := ordersTable + placement + ";" + orderRows(note, offset) + orderRows(note, offset+jobRows)
		if mode == transfer.Upsert {
			// A second table keeps the rows from going in one write.
			dump += "DROP TABLE IF EXISTS other; CREATE TABLE other (id INT PRIMARY KEY);"
		}
		path := filepath.Join(t.TempDir(), "o.sql")
		must(0, os.WriteFile(path, []byte(dump), 0o600))(t)
		_, err := transfer.Import(ctx, db, []string{path}, transfer.Options{Existing: mode})
		return err
	}
}

func adopting(ctx context.Context, t *testing.T, db *core.DB, _ string) error {
	defs := must(frontend.NewEngine(db).ReadSchema(t.Context(), strings.NewReader(ordersTable), charset.Charset{}, func(string) {}))(t)
	_, err := adopt.Run(ctx, db.Catalog(), defs, adopt.Options{Disagreement: func(verify.Problem, bool) error { return nil }})
	return err
}

// tableState sums up the definition, the next id and the rows of o, once it has passed verify.
func tableState(t *testing.T, db *core.DB) string {
	t.Helper()
	v := must(db.Catalog().Refresh(t.Context()))(t)
	if len(v.Tables()) == 0 {
		return "no table"
	}
	rows := tabletest.Rows(t, db, "o")
	report := func(p verify.Problem) error { return fmt.Errorf("verify: %s", p) }
	must(verify.Tables(t.Context(), db.Catalog(), []string{"o"}, verify.Options{Report: report}))(t)
	digest := sha256.Sum256(fmt.Append(nil, rows))
	return fmt.Sprintf("%d rows (%x) in %s", len(rows), digest[:4], sqlrun.Must(t, db, "SHOW CREATE TABLE o"))
}
