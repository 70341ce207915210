package servertest

import (
	"os"
	"testing"
)

// Source is a SQL server that logs its changes for a follower. It lives until
// the tests end, and its callers must agree on when to restart or configure it.
type Source struct {
	process  *process
	database func(*process, testing.TB) Database
}

// StartSource starts a server of the kind "mariadb", "postgres" or "mysql". The
// last is the mysqld that RELKEY_TEST_MYSQL names; without it the test is skipped.
func StartSource(t testing.TB, kind string) *Source {
	t.Helper()
	s := &Source{database: (*process).mysqlDatabase}
	// With commits handed to the system, a killed server loses none.
	binlog := []string{"--log-bin=binlog", "--binlog-row-metadata=FULL", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"}
	var err error
	switch mysqld := os.Getenv("RELKEY_TEST_MYSQL"); {
	case kind == "postgres":
		s.database = (*process).postgresDatabase
		s.process, err = startPostgres("-c", "wal_level=logical", "-c", "max_replication_slots=40", "-c", "max_wal_senders=40")
	case kind == "mariadb":
		s.process, err = startMariaDB(append(binlog, "--binlog-format=ROW")...)
	case mysqld == "":
		t.Skip("RELKEY_TEST_MYSQL does not name a mysqld")
	default:
		s.process, err = startMySQL(mysqld, binlog)
	}
	check(t, err)
	return s
}

// Database returns a fresh database.
func (s *Source) Database(t testing.TB) Database {
	t.Helper()
	return s.database(s.process, t)
}

// Restart kills the server, and starts it again on the same port and files.
func (s *Source) Restart(t testing.TB) {
	t.Helper()
	s.process.kill()
	check(t, s.process.again())
}
