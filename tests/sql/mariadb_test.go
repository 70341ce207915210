package sql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	queriesPerSchema = 100
	// partitionedChanges is how many changes are tried once the tables are partitioned.
	partitionedChanges = 25
	notSupportedYet    = 1235
)

// Each schema is a subtest that can be run alone; the first is on the embedded
// engine. Every other is on a Cluster, and at its end its tables are partitioned,
// asked half of the queries again, and changed. One that fails leaves a script of its writes
// among the test's artifacts (go test -artifacts). Two in five have their tables resident.
func TestStatementsMatchMariaDB(t *testing.T) {
	grammar := sqltest.ReadGrammar(t, "testdata/statements.txt")
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range sqltest.Setting(t, "RELKEY_TEST_QUERIES", 500) / queriesPerSchema {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			url := servertest.Redis(t)
			if round == 0 {
				url = "mem:"
			} else if round%2 == 1 {
				url = servertest.Cluster(t)
			}
			if round%5 >= 3 {
				url = servertest.Resident(url)
			}
			g, p := newGenerator(grammar, uint64(seed), uint64(round)), newPair(t, url)
			p.tables = tableNames[:]
			p.mustWrite("SET time_zone = '" + g.zone + "'")
			p.mustWrite(g.setUp()...)
			p.compareTables(g)
			var asked []query
			for range queriesPerSchema {
				if g.chance(30) {
					p.change(g)
				}
				asked = append(asked, g.read())
				p.read(asked[len(asked)-1], g.chance(30))
				if g.chance(10) {
					p.read(pick(g, asked...), g.chance(30)) // on a cached plan, after other writes
				}
			}
			if round%2 == 1 {
				p.partition(g, 2+round%5, asked[:len(asked)/2])
			}
		})
	}
}

// partition goes on with partitioned tables. A write must then do what it does in
// MariaDB, or be refused and change nothing.
func (p *pair) partition(g *generator, count int, asked []query) {
	if tabletest.Partition(p, p.db, count) == 0 {
		p.Log("no table could be partitioned, so each has a group")
	}
	p.dropForeignKeys()
	p.compareTables(g)
	for _, q := range asked {
		p.read(q, g.chance(30))
	}
	g.indexed, p.scattered, p.applied = false, true, 0
	for range partitionedChanges {
		p.change(g)
	}
	if p.applied == 0 {
		p.Error("no write changed a row")
	}
}

// dropForeignKeys does in MariaDB what partitioning has done here.
func (p *pair) dropForeignKeys() {
	keys, err := sqltest.Ask(p.Context(), p.mariadb,
		"SELECT table_name, constraint_name FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()")
	if err != nil {
		p.Fatal(err)
	}
	for _, key := range keys {
		p.exec(strings.ReplaceAll("ALTER TABLE "+key[0]+" DROP FOREIGN KEY "+key[1], `"`, "`"))
	}
}

// These are differences that long runs have found.
func TestRareCasesMatchMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	for _, statement := range []string{
		"CREATE TABLE u (a INT, b INT NOT NULL, n INT, s VARCHAR(9), exact VARCHAR(9) COLLATE utf8mb4_bin, UNIQUE (a), UNIQUE (b))",
		"INSERT u VALUES (1, 1, 0, 'a', 'x'), (2, 2, 0, 'A', 'x')",
		"INSERT u (a, b) VALUES (1, 2) ON DUPLICATE KEY UPDATE n = 9",
		"CREATE TABLE p (a INT, s VARCHAR(9), n INT, UNIQUE (s(2), a), UNIQUE (s(3)))", "INSERT p VALUES (5, 'abd', 0), (2, 'ab', 1)",
		"INSERT p VALUES (5, 'ab', 0) ON DUPLICATE KEY UPDATE n = a", "INSERT p VALUES (5, 'ab', 0) ON DUPLICATE KEY UPDATE n = n + 10",
		"INSERT u (a, b) VALUES (1, 2) ON DUPLICATE KEY UPDATE n = n * 2",
	} {
		if err := p.write(statement); err != nil {
			t.Fatal(err)
		}
	}
	p.read(query{sql: "SELECT * FROM u"}, false)
	p.read(query{sql: "SELECT * FROM p"}, false)
	p.mustWrite("CREATE TABLE y (y YEAR, KEY (y))", "INSERT y VALUES (2020), (1999)")
	p.read(query{sql: "SELECT y FROM y WHERE y = 20"}, false)
	p.read(query{sql: "SELECT s FROM u UNION SELECT s FROM u EXCEPT SELECT exact FROM u"}, false)
	p.read(query{sql: "SELECT s FROM u UNION SELECT s FROM u UNION ALL SELECT exact FROM u"}, false)
	for _, quotient := range []string{
		"SELECT 1/3", "SELECT DISTINCT 1/3", "SELECT b/7 FROM u", "SELECT DISTINCT b/7 FROM u", "SELECT DISTINCT SUM(b)/7 FROM u",
		"SELECT SUM(b)/7 FROM u GROUP BY a", "(SELECT b/7 FROM u ORDER BY n LIMIT 1)", "SELECT x FROM (SELECT 1/3 AS x) t",
	} {
		for _, other := range []string{"ALL SELECT 0.000001", "SELECT 0.1", "SELECT 1e0"} {
			p.read(query{sql: quotient + " UNION " + other}, false)
		}
	}
}

// MariaDB answers these wrongly through an index, and the last even without one.
func TestWhereMariaDBContradictsItself(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	for _, statement := range []string{
		"CREATE TABLE a (id INT PRIMARY KEY, d DATE, y YEAR, KEY (d), KEY (y))",
		"INSERT a VALUES (1, '2020-02-29', 2155), (2, '1999-09-09', 2020), (3, '2020-03-01', 1901)",
	} {
		if err := p.write(statement); err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string]string{
		"SELECT id FROM a WHERE d NOT BETWEEN '2020-02-29 12:30:00' AND '2020-03-01' ORDER BY id": `[["1"] ["2"]]`,
		"SELECT id FROM a WHERE y > 2020 AND y <= 3000":                                           `[["1"]]`,
		"SELECT b.id FROM a JOIN a b ON b.y <= a.y WHERE a.y = 20 ORDER BY 1":                     `[["2"] ["3"]]`,
		"SELECT id FROM a WHERE id = 1.5":                                                         `[]`,
		"SELECT id FROM a WHERE NOT (NOT (id < ANY (SELECT id FROM a) AND id > 0)) ORDER BY id":   `[["1"] ["2"]]`,
		"SELECT DISTINCT 100 AS c FROM a ORDER BY c LIMIT 2, 5":                                   `[]`,

		"SELECT MIN(id) OVER (), RANK() OVER (PARTITION BY d ORDER BY id), RANK() OVER (ORDER BY y) " +
			"FROM a WHERE id < 3 ORDER BY id": `[["1" "1" "2"] ["1" "1" "1"]]`,
	} {
		if got, err := p.ask(text, false); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s gives %v, %v; want %s", text, got, err, want)
		}
	}
	// As the generator spells its writes, MariaDB gets them right.
	for _, condition := range []string{
		"d NOT BETWEEN '2020-02-29 12:30:00' AND '2020-03-01'", "y > 2020 AND y <= 3000", "y < 3000",
		"id + 1 IN (SELECT id FROM a b" + forMariaDB("USE INDEX ()") + " WHERE b.id = 1.5)",
	} {
		if err := p.write("REPLACE a SELECT * FROM a WHERE " + opaque(condition)); err != nil {
			t.Fatal(err)
		}
	}
}

// pair is the same database in relkey and in MariaDB.
type pair struct {
	*testing.T
	db      *core.DB
	relkey  *frontend.Session
	mariadb *sql.Conn
	history []string
	// tables are those that a second opinion reads copies of.
	tables []string
	// scattered says that the tables lie in several hash slots.
	scattered bool
	// applied counts the writes that have changed rows.
	applied int
	// asked, written and rechecked count the queries and the writes that were compared, and the
	// queries on which MariaDB has agreed only at a second opinion.
	asked, written, rechecked int
}

func (p *pair) exec(statement string) {
	if _, err := p.mariadb.ExecContext(p.Context(), statement); err != nil {
		p.Fatal(err)
	}
}

func newPair(t *testing.T, url string) *pair { return pairWith(t, url, servertest.MariaDB(t)) }

func pairWith(t *testing.T, url string, database servertest.Database) *pair {
	conn, err := database.Open(t).Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	db := tabletest.Open(t, url)
	p := &pair{T: t, db: db, mariadb: conn, relkey: frontend.NewEngine(db).Session()}
	t.Cleanup(func() {
		t.Logf("compared %d queries and %d writes; %d needed a second opinion", p.asked, p.written, p.rechecked)
		p.relkey.Close()
		_, err := conn.ExecContext(context.Background(), "DROP DATABASE "+database.Name)
		if t.Failed() {
			err = errors.Join(err, os.WriteFile(filepath.Join(t.ArtifactDir(), "writes.sql"), []byte(strings.Join(p.history, ";\n")+";\n"), 0o600))
		}
		if err := errors.Join(err, conn.Close()); err != nil {
			t.Error(err)
		}
	})
	return p
}

// change makes one write, a few in a transaction, or an index, and compares the tables.
func (p *pair) change(g *generator) {
	statements := []string{g.write()}
	if g.chance(15) {
		statements = []string{"BEGIN", statements[0], g.write(), "", g.write(), pick(g, "COMMIT", "COMMIT", "ROLLBACK")}
	} else if t := pick(g, g.tables...); g.indexed && g.chance(4) {
		statements = []string{"ALTER TABLE " + t.name + " ADD " + g.index(t)}
	}
	for _, statement := range statements {
		if statement == "" {
			p.read(g.read(), false)
		} else {
			_ = p.write(statement) // both sides may refuse it
		}
	}
	p.compareTables(g)
}

// write runs a statement on both sides, and returns the error if both refuse it.
func (p *pair) write(statement string) error { return p.writeAs(statement, statement) }

// writeAs is write for a statement that MariaDB spells differently.
func (p *pair) writeAs(statement, theirs string) error {
	p.history = append(p.history, statement)
	p.written++
	got, err := p.relkey.Run(p.Context(), script.Text(statement))
	if p.scattered && errors.Is(err, fault.ErrUnsupported) && strings.Contains(err.Error(), "one hash slot") {
		if statement == "COMMIT" {
			p.exec("ROLLBACK")
		}
		return err
	}
	result, wantErr := p.mariadb.ExecContext(p.Context(), unmarked.Replace(theirs))
	if (err == nil) != (wantErr == nil) {
		p.Fatalf("%s\nerror %v, want %v", statement, err, wantErr)
	}
	if err := sqltest.SameNumber(err, wantErr); err != nil && !breaksTwoKeys(err) {
		p.Errorf("%s\n%v", statement, err)
	}
	if err != nil {
		return err
	}
	defer got.Close()
	if want, _ := result.RowsAffected(); got.Affected != want {
		p.Errorf("%s\n%d rows affected, want %d", statement, got.Affected, want)
	} else if want > 0 {
		p.applied++
	}
	return nil
}

// breaksTwoKeys reports whether a difference in errors comes from a parent's new key that is
// taken, and that its children cannot follow either. MariaDB looks at the children first.
func breaksTwoKeys(difference error) bool {
	const duplicateInChild = 1761
	want, ok := errors.AsType[*mysql.MySQLError](difference)
	return ok && errors.Is(difference, fault.ErrDuplicate) && (want.Number == fault.RowIsReferenced || want.Number == duplicateInChild)
}

func (p *pair) compareTables(g *generator) {
	last := p.history[len(p.history)-1]
	for _, t := range g.tables {
		if !p.read(query{sql: "SELECT * FROM " + t.name}, false) {
			p.Fatalf("the tables differ after %s", last)
		}
		p.asked-- // Nobody has generated it.
	}
}

// read reports whether both sides give the same answer.
func (p *pair) read(q query, placeholders bool) bool {
	p.asked++
	want, wantErr := sqltest.Ask(p.Context(), p.mariadb, q.sql)
	got, err := p.ask(q.sql, placeholders)
	if refusal, ok := errors.AsType[*mysql.MySQLError](wantErr); ok && refusal.Number == notSupportedYet {
		p.Logf("MariaDB cannot run %s", q.sql)
		return true
	}
	if err == nil && wantErr == nil {
		if err = difference(q.canonical(got), q.canonical(want)); err == nil {
			return true
		}
		if difference(q.canonical(got), q.canonical(p.secondOpinion(q.sql))) == nil {
			p.rechecked++
			p.Logf("MariaDB agrees only without its indexes and rewrites: %s", q.sql)
			return true
		}
	}
	p.history = append(p.history, "-- "+q.sql+"\nDO 0")
	p.Errorf("%s\nwith placeholders: %t; %v; MariaDB's error: %v", q.sql, placeholders, err, wantErr)
	return false
}

// askBoth compares the rows or the errors of a statement that cannot have a second opinion.
func (p *pair) askBoth(statement string) {
	p.history = append(p.history, statement)
	p.asked++
	got, err := p.ask(statement, false)
	want, wantErr := sqltest.Ask(p.Context(), p.mariadb, unmarked.Replace(statement))
	if (err == nil) != (wantErr == nil) {
		p.Fatalf("%s\nerror %v, want %v", statement, err, wantErr)
	}
	if err == nil {
		err = difference(query{}.canonical(got), query{}.canonical(want))
	} else {
		err = sqltest.SameNumber(err, wantErr)
	}
	if err != nil && !breaksTwoKeys(err) {
		p.Errorf("%s\n%v\nafter %s", statement, err, p.history[max(0, len(p.history)-2)])
	}
}

// secondOpinion asks MariaDB again, on copies of the tables that have no indexes
// and with its rewrites off, since each of those has bugs that change answers.
func (p *pair) secondOpinion(text string) [][]string {
	const plain = "semijoin=off,materialization=off,exists_to_in=off,subquery_cache=off,derived_merge=off,derived_with_keys=off," +
		"split_materialized=off,condition_pushdown_for_derived=off,condition_pushdown_for_subquery=off,condition_pushdown_from_having=off"
	for _, name := range p.tables {
		p.exec(fmt.Sprintf("CREATE TEMPORARY TABLE %s AS SELECT * FROM %[1]s", name))
		defer p.exec("DROP TEMPORARY TABLE " + name)
	}
	answer, err := sqltest.Ask(p.Context(), p.mariadb, "SET STATEMENT join_cache_level=0, optimizer_switch='"+plain+"' FOR "+text)
	if err != nil {
		p.Fatal(err)
	}
	return answer
}

var comparedConstant = regexp.MustCompile(`[=<>] (-?\d{1,18}|'[^'\\]*')( |\)|$)`)

// withPlaceholders takes some constants out of a query.
func withPlaceholders(text string) (_ string, constants []string) {
	text = comparedConstant.ReplaceAllStringFunc(text, func(match string) string {
		constant := comparedConstant.FindStringSubmatch(match)[1]
		constants = append(constants, constant)
		return strings.Replace(match, constant, "?", 1)
	})
	return text, constants
}

// ask runs a query on relkey, if asked with arguments in place of some constants.
func (p *pair) ask(text string, placeholders bool) ([][]string, error) {
	var constants []string
	if placeholders {
		text, constants = withPlaceholders(text)
	}
	args := make([]value.Value, len(constants))
	for i, constant := range constants {
		args[i] = value.Text(strings.Trim(constant, "'"))
		if constant[0] != '\'' {
			args[i] = value.Int(args[i].Int64())
		}
	}
	result, err := p.relkey.Run(p.Context(), script.Text(text), args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var answer [][]string
	for {
		row, err := result.Next()
		if errors.Is(err, io.EOF) {
			return answer, nil
		} else if err != nil {
			return nil, err
		}
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = sqltest.Cell(v)
		}
		answer = append(answer, cells)
	}
}

// canonical removes from an answer what SQL leaves open.
func (q query) canonical(answer [][]string) []string {
	rows := make([]string, len(answer))
	for i, cells := range answer {
		for j, cell := range cells {
			if text, err := strconv.Unquote(cell); err == nil && q.merges && (q.families == nil || q.families[j] == "str") {
				cells[j] = strconv.Quote(value.GeneralCI.Fold(strings.ReplaceAll(text, "ß", "ss")))
			}
		}
		rows[i] = strings.Join(cells, ",")
	}
	if !q.ordered {
		slices.Sort(rows)
	}
	return rows
}

func difference(got, want []string) error {
	if slices.Equal(got, want) {
		return nil
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	excerpt := func(rows []string) []string { return rows[same:min(same+3, len(rows))] }
	return fmt.Errorf("%d rows, want %d; from row %d: %v, want %v", len(got), len(want), same+1, excerpt(got), excerpt(want))
}
