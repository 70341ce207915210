package servertest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
)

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
	return mysqld{
		install: []string{install, "--auth-root-authentication-method=normal", "--skip-test-db"},
		serve:   []string{server, "--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci", "--default-time-zone=+00:00"},
		both:    []string{"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"},
	}.start(extra)
}

func startMySQL(server string, extra []string) (*process, error) {
	return mysqld{
		install: []string{server, "--initialize-insecure"},
		serve:   []string{server, "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"},
		both:    []string{"--innodb-flush-method=nosync"},
	}.start(extra)
}

// mysqld is what MariaDB and MySQL do differently: the command lines that make a data
// directory and serve it, and the arguments that both of those take.
type mysqld struct{ install, serve, both []string }

func (m mysqld) start(extra []string) (*process, error) {
	p, err := newProcess("", os.Kill)
	if err != nil {
		return nil, err
	}
	share(p)
	common := append([]string{
		"--no-defaults", "--datadir=" + filepath.Join(p.dir, "data"), "--tmpdir=" + p.dir,
		"--innodb-buffer-pool-size=64M", "--innodb-use-native-aio=0",
	}, m.both...)
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	if err := p.prepare(m.install[0], slices.Concat(common, m.install[1:])...); err != nil {
		return nil, err
	}
	return p, p.startAnywhere(func() error {
		address := []string{"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(p.port), "--socket=" + filepath.Join(p.dir, "socket")}
		return p.start("ready for connections", m.serve[0], slices.Concat(common, address, m.serve[1:], extra)...)
	})
}
