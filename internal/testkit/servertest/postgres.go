package servertest

import (
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
)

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
