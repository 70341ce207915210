package mysqlserver

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// tools runs MariaDB's own programs against one server.
type tools struct {
	t              *testing.T
	addr, password string
}

func (s tools) run(program, input string, args ...string) string {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(s.addr)
	cmd := exec.CommandContext(s.t.Context(), program, append([]string{
		"--no-defaults", "--host=" + host, "--port=" + port, "--user=root", "--default-character-set=utf8mb4",
	}, args...)...)
	var complaints bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "MYSQL_PWD="+s.password), strings.NewReader(input), &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		s.t.Fatalf("%s %v: %v\n%s", program, args, err, &complaints)
	}
	return string(out)
}

// roundTrip loads a script into relkey and into MariaDB. A dump of relkey must then give
// MariaDB the rows that the script gave it.
func roundTrip(t *testing.T, script, database string) (ours, mariadb tools) {
	t.Helper()
	copied := servertest.MariaDB(t)
	address, _ := url.Parse(copied.URL)
	ours, mariadb = tools{t, start(t, servertest.StartRedis(t).URL, "", Options{}).addr, password}, tools{t, address.Host, ""}
	ours.run("mariadb", script)
	mariadb.run("mariadb", script)
	rows := []string{"--compact", "--no-create-info", "--order-by-primary", "--skip-extended-insert"}
	want := mariadb.run("mariadb-dump", "", append(rows, database)...)
	for _, options := range [][]string{{"--single-transaction", "--routines", "--events"}, {"--hex-blob"}} {
		mariadb.run("mariadb", ours.run("mariadb-dump", "", append(options, database)...), copied.Name)
		if got := mariadb.run("mariadb-dump", "", append(rows, copied.Name)...); got != want || !strings.Contains(got, "INSERT") {
			t.Errorf("with %v, the rows are\n%.3000s\nand should be\n%.3000s", options, got, want)
		}
	}
	return ours, mariadb
}

func TestADumpLoadsInMariaDB(t *testing.T) {
	script := "CREATE DATABASE dumped; USE dumped;" + everyType + ";" + strings.Join(everyValue, ";") + `;
		CREATE TABLE a_child (id INT PRIMARY KEY, t_id INT, FOREIGN KEY (t_id) REFERENCES t (id));
		INSERT INTO a_child VALUES (1, 2)`
	ours, mariadb := roundTrip(t, script, "dumped")

	// Both servers' dumps load in relkey too, and one dump may hold several databases.
	ours.run("mariadb", "CREATE DATABASE again; USE again;"+mariadb.run("mariadb-dump", "", "dumped"))
	both := ours.run("mariadb-dump", "", "--single-transaction", "--add-drop-database", "--databases", "dumped", "again")
	ours.run("mariadb", both)
	const query = "SELECT * FROM t ORDER BY id"
	if got, want := ours.run("mariadb", query, "again"), mariadb.run("mariadb", query, "dumped"); got != want {
		t.Errorf("the rows are\n%s\nand should be\n%s", got, want)
	}
}

func TestChinook(t *testing.T) {
	if !servertest.Long() {
		t.Skip("only among the long forms")
	}
	read := func(name string) io.Reader {
		data, err := os.ReadFile(servertest.Shared(t, "data/chinook/"+name))
		if err != nil {
			t.Fatal(err)
		}
		return bytes.NewReader(data)
	}
	unzipped, err := gzip.NewReader(read("Chinook_MySql_AutoIncrementPKs.sql.gz"))
	if err != nil {
		t.Fatal(err)
	}
	script, _ := io.ReadAll(unzipped)
	database := string(regexp.MustCompile("USE `(\\w+)`").FindSubmatch(script)[1])
	ours, mariadb := roundTrip(t, string(script), database)
	for queries := json.NewDecoder(read("queries.jsonl")); queries.More(); {
		var query struct{ Name, SQL string }
		if err := queries.Decode(&query); err != nil {
			t.Fatal(err)
		}
		if got, want := ours.run("mariadb", query.SQL, "--table", database), mariadb.run("mariadb", query.SQL, "--table", database); got != want {
			t.Errorf("%s gives\n%.1000s\nand should give\n%.1000s", query.Name, got, want)
		}
	}
}
