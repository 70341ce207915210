package servertest

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // The driver "mysql".
	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
)

// Database is an empty database on a shared SQL server.
type Database struct {
	// Driver and DSN are the arguments for sql.Open.
	Driver, DSN string
	// URL is the mysql:// or postgres:// form.
	URL  string
	Name string
}

// Open returns a pool that closes when the test ends.
func (d Database) Open(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(d.Driver, d.DSN)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// create makes a database with a new name, through the existing one named admin.
func create(t testing.TB, locate func(name string) Database, admin string) Database {
	t.Helper()
	db, name := locate(admin).Open(t), Namespace(t)
	_, err := db.ExecContext(context.Background(), "CREATE DATABASE "+name)
	check(t, err)
	check(t, db.Close())
	return locate(name)
}

// MariaDB returns a fresh database whose default collation is
// utf8mb4_general_ci, on a server in UTC. The user is root, with no password.
func MariaDB(t testing.TB) Database {
	t.Helper()
	p, err := sharedMariaDB()
	check(t, err)
	return p.mysqlDatabase(t)
}

// StartMariaDB is MariaDB on a new server, whose extra arguments override the
// usual ones. The server lives until StopShared.
func StartMariaDB(t testing.TB, args ...string) Database {
	t.Helper()
	p, err := startMariaDB(args...)
	check(t, err)
	return p.mysqlDatabase(t)
}

func (p *process) mysqlDatabase(t testing.TB) Database {
	return create(t, func(name string) Database {
		return Database{Driver: "mysql", DSN: "root@tcp(" + p.addr() + ")/" + name, URL: "mysql://root@" + p.addr() + "/" + name, Name: name}
	}, "")
}

var sharedMariaDB = sync.OnceValues(func() (*process, error) { return startMariaDB() })

func startMariaDB(extra ...string) (*process, error) {
	server, err := find("mariadbd", "/usr/sbin", "/usr/libexec")
	if err != nil {
		return nil, err
	}
	install, err := find("mariadb-install-db")
	if err != nil {
		return nil, err
	}
	p, err := newProcess("", os.Kill)
	if err != nil {
		return nil, err
	}
	share(p)
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(p.dir, "data"), "--tmpdir=" + p.dir,
		"--innodb-log-file-size=8M", "--innodb-buffer-pool-size=64M", "--innodb-flush-log-at-trx-commit=0",
		"--innodb-use-native-aio=0", "--debug-no-sync",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	if err := p.prepare(install, append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...); err != nil {
		return nil, err
	}
	return p, p.startAnywhere(func() error {
		return p.start("ready for connections", server, slices.Concat(common, []string{
			"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(p.port), "--socket=" + filepath.Join(p.dir, "socket"),
			"--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci", "--default-time-zone=+00:00",
		}, extra)...)
	})
}

// Postgres returns a fresh UTF-8 database on a server in UTC. The user is
// postgres, with no password.
func Postgres(t testing.TB) Database {
	t.Helper()
	p, err := sharedPostgres()
	check(t, err)
	return p.postgresDatabase(t)
}

func (p *process) postgresDatabase(t testing.TB) Database {
	return create(t, func(name string) Database {
		url := "postgres://postgres@" + p.addr() + "/" + name + "?sslmode=disable"
		return Database{Driver: "pgx", DSN: url, URL: url, Name: name}
	}, "postgres")
}

var sharedPostgres = sync.OnceValues(func() (*process, error) { return startPostgres() })

func startPostgres(extra ...string) (*process, error) {
	initdb, err := find("initdb", "/usr/lib/postgresql/*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin")
	if err != nil {
		return nil, missingError("PostgreSQL")
	}
	// PostgreSQL refuses to run as root, and only SIGQUIT stops its children too.
	p, err := newProcess("nobody", syscall.SIGQUIT)
	if err != nil {
		return nil, err
	}
	share(p)
	data := filepath.Join(p.dir, "data")
	if err := p.prepare(initdb, "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"); err != nil {
		return nil, err
	}
	return p, p.startAnywhere(func() error {
		return p.start("ready to accept connections", filepath.Join(filepath.Dir(initdb), "postgres"), append([]string{
			"-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", p.dir, "-F", "-c", "timezone=UTC", "-c", "shared_buffers=16MB",
		}, extra...)...)
	})
}
