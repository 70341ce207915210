package sql_test

import (
	"database/sql"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
	_ "github.com/relkey/relkey/sqldriver"
)

// drivers are a further connection to each side of a pair, which takes several statements in a call.
type drivers struct {
	*pair
	ours, theirs *sql.DB
}

// openDrivers gives both connections their time zone in the URL.
func (p *pair) openDrivers(redis string, database servertest.Database, zone string) drivers {
	parameters := url.Values{"namespace": {p.db.Space().Namespace()}, "time_zone": {zone}}
	ours := servertest.Database{Driver: "relkey", DSN: redis + "?" + parameters.Encode()}
	separator := map[bool]string{true: "&", false: "?"}[strings.Contains(database.DSN, "?")]
	database.DSN += separator + "multiStatements=true&time_zone=" + url.QueryEscape("'"+zone+"'")
	d := drivers{pair: p, ours: ours.Open(p), theirs: database.Open(p)}
	d.ours.SetMaxOpenConns(1)
	d.theirs.SetMaxOpenConns(1)
	return d
}

// several sends some statements in one call. One that fails must end it at the same place on both sides.
func (d drivers) several(g *generator) {
	g.reading = false
	text := g.several(2, 5, g.expand("@separator "), func() string {
		d.asked++
		if g.chance(35) {
			return g.write()
		}
		return g.within(g.tables[0].scope("t1"), "@batched")
	}) + pick(g, "", ";")
	d.history = append(d.history, text)
	call := pick(g, d.resultSets, d.resultSets, d.lastCount)
	got, err := call(d.ours, text)
	want, wantErr := call(d.theirs, unmarked.Replace(text))
	if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
		d.Errorf("%s\ngives %v, %v; want %v, %v", text, got, err, want, wantErr)
	} else if err := sqltest.SameNumber(err, wantErr); err != nil && !breaksTwoKeys(err) {
		d.Errorf("%s\n%v", text, err)
	}
	d.compareTables(g)
}

func (d drivers) resultSets(db *sql.DB, text string) (any, error) {
	return sqltest.AskSeveral(d.Context(), db, text)
}

func (d drivers) lastCount(db *sql.DB, text string) (any, error) {
	result, err := db.ExecContext(d.Context(), text)
	if err != nil {
		return nil, err
	}
	return result.RowsAffected()
}

// The second client would refuse each of these writes by the definition that it has read last.
func TestAnotherClientSeesWhatAChangeAllows(t *testing.T) {
	redis, database := servertest.Redis(t), servertest.MariaDB(t)
	p := pairWith(t, redis, database)
	p.mustWrite("CREATE TABLE t (s VARCHAR(2), n TINYINT NOT NULL, e ENUM('a'), CONSTRAINT low CHECK (n <> 9))")
	other := p.openDrivers(redis, database, "+00:00").ours
	for _, step := range [][2]string{
		{"COMMENT 'first'", "INSERT t (n) VALUES (1)"},
		{"MODIFY s VARCHAR(9)", "INSERT t (s, n) VALUES ('longer', 1)"},
		{"MODIFY n INT NOT NULL", "UPDATE t SET n = 300"},
		{"MODIFY n INT", "INSERT t (n) VALUES (NULL)"},
		{"MODIFY e ENUM('a', 'b')", "INSERT t (e) VALUES ('b')"},
		{"DROP CONSTRAINT low", "INSERT t (n) VALUES (9)"},
		{"ADD extra INT", "INSERT t VALUES ('a', 1, 'a', 1)"},
		{"ADD FULLTEXT (s)", "DELETE FROM t WHERE MATCH (s) AGAINST ('absent')"},
	} {
		p.alter("ALTER TABLE t "+step[0], "ALTER TABLE t "+step[0])
		if _, err := other.ExecContext(t.Context(), step[1]); err != nil {
			t.Errorf("after %s, %s: %v", step[0], step[1], err)
		}
	}
}
