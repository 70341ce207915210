package mysqlserver

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// endless runs for longer than any test.
const endless = "SELECT COUNT(*) FROM digits a, digits b, digits c, digits d, digits e, digits f, digits g, digits h, digits i, " +
	"digits j, digits k WHERE a.n + b.n + c.n + d.n + e.n + f.n + g.n + h.n + i.n + j.n + k.n < 0"

// startEndless has a client run the endless query, and returns once the other sees it.
func startEndless(t *testing.T, c, other *client) {
	t.Helper()
	other.query("CREATE TABLE IF NOT EXISTS digits (n INT PRIMARY KEY)")
	other.expect("REPLACE INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)", "OK")
	c.post(mysql.COM_QUERY, endless)
	servertest.Eventually(t, "the query's start", func() bool { return strings.Contains(other.query("SHOW FULL PROCESSLIST"), endless) })
}

func TestLogin(t *testing.T) {
	server := start(t, "mem:", "", Options{})
	for _, plugin := range []string{mysql.AUTH_NATIVE_PASSWORD, mysql.AUTH_CACHING_SHA2_PASSWORD, "client_ed25519"} {
		for given, want := range map[string]string{password: "OK", "wrong": "ERROR 1045 28000", "": "ERROR 1045 28000"} {
			c, answer := dial(t, server.addr, login{password: given, plugin: plugin})
			holds(t, plugin+" with "+given, answer, want)
			if want != "OK" {
				c.expect("SELECT 1", "closed")
			}
		}
	}
	_, answer := dial(t, server.addr, login{password: password, database: "absent"})
	holds(t, "an unknown database", answer, "ERROR 1049")

	c := server.client(t)
	c.expect("SELECT CONCAT(CONNECTION_ID(), USER(), CURRENT_USER)", fmt.Sprint(c.id, "root@127.0.0.1root@%"))
	c.post(mysql.COM_CHANGE_USER, "admin\x00\x00\x00\x2d\x00"+mysql.AUTH_NATIVE_PASSWORD+"\x00")
	holds(t, "another user", c.finishLogin(), "ERROR 1045")
	c.expect("SELECT 1", "closed")

	if _, err := New(server.db, Options{User: "root"}); err == nil {
		t.Error("a server without a password was made")
	}
}

func TestRequiredTLS(t *testing.T) {
	// This is only to borrow a certificate.
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	server := start(t, "mem:", "", Options{TLS: &tls.Config{Certificates: web.TLS.Certificates}, RequireTLS: true})
	if _, err := server.pool(t, "relkey?tls=skip-verify").Exec("CREATE TABLE t (id INT)"); err != nil {
		t.Error(err)
	}
	_, answer := dial(t, server.addr, login{password: password})
	holds(t, "without TLS", answer, "ERROR 3159")
}

func TestLimits(t *testing.T) {
	server := start(t, "mem:", "", Options{MaxConnections: 1})
	c := server.client(t)
	_, answer := dial(t, server.addr, login{password: password})
	holds(t, "a second connection", answer, "ERROR 1040 08004")

	var held statements
	for range maxStatements {
		if _, err := held.add(&statement{}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := held.add(&statement{}); err == nil {
		t.Error("there is no limit on prepared statements")
	}
	c.expect(strings.Repeat(" ", maxPacket), "ERROR 1153")
	c.expect("SELECT 1", "closed")

	silent, _ := greeted(t, start(t, "mem:", "", Options{LoginTimeout: time.Millisecond * 200}).addr)
	if _, err := silent.read(maxPacket); err == nil || os.IsTimeout(err) {
		t.Errorf("a client that does not log in: %v", err)
	}
}

func TestPacketsOver16MB(t *testing.T) {
	pool := start(t, "mem:", "", Options{}).pool(t, "relkey")
	// The second row fills one packet exactly, so that an empty one must follow.
	for _, size := range []int{9 << 20, (mysql.MaxPayloadLen - 2 - 2*4 - 1) / 2} {
		sent := bytes.Repeat([]byte("x"), size)
		var first, second []byte
		if err := pool.QueryRow("SELECT ?, ?", sent, append(sent, 'y')).Scan(&first, &second); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(first, sent) || len(second) != size+1 {
			t.Errorf("sent %d bytes, and got %d and %d", size, len(first), len(second))
		}
	}
}

func TestReadOnly(t *testing.T) {
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	start(t, url, namespace, Options{}).client(t).expect("CREATE TABLE t (id INT PRIMARY KEY)", "OK")
	c := start(t, url, namespace, Options{ReadOnly: true}).client(t)
	for _, undo := range []string{"SET GLOBAL read_only = 0", "SET tx_read_only = 0", "START TRANSACTION READ WRITE"} {
		c.query(undo)
	}
	c.command(mysql.COM_RESET_CONNECTION, "")
	for _, write := range []string{
		"INSERT INTO t VALUES (1)", "EXPLAIN ANALYZE DELETE FROM t", "TRUNCATE t", "DROP TABLE t", "CREATE TABLE u (id INT)",
		"DROP DATABASE `" + namespace + "`", "CREATE DATABASE other", "LOAD DATA LOCAL INFILE 'f' INTO TABLE t",
		"CREATE VIEW v AS SELECT 1", "CREATE TEMPORARY TABLE u (id INT)", "RENAME TABLE t TO u", "EXECUTE IMMEDIATE 'DELETE FROM t'",
		"DELETE FROM t RETURNING id", "ALTER DATABASE COLLATE utf8mb4_bin",
		"LOCK TABLES t WRITE", "SELECT * FROM t FOR UPDATE", "DO (SELECT id FROM t FOR UPDATE SKIP LOCKED)",
	} {
		c.expect(write, "ERROR 1290")
	}
	c.expect("LOCK TABLES t READ", "OK")
	c.expect("SELECT COUNT(*) FROM t", `row "\x010"`)
}

func TestNoStatementReachesTheServersFiles(t *testing.T) {
	dir := t.TempDir()
	secret, output := filepath.Join(dir, "secret"), filepath.Join(dir, "output")
	if err := os.WriteFile(secret, []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := start(t, "mem:", "", Options{}).client(t)
	c.expect("CREATE TABLE t (id INT)", "OK")
	c.expect("LOAD DATA INFILE '"+secret+"' INTO TABLE t", "ERROR 1290")
	c.expect("LOAD DATA LOCAL INFILE '"+secret+"' INTO TABLE t", "ERROR 4166")
	c.expect("SELECT LOAD_FILE('"+secret+"')", "ERROR")
	c.expect("SELECT 1 INTO OUTFILE '"+output+"'", "ERROR")
	if _, err := os.Stat(output); err == nil {
		t.Error("a file was written")
	}
}

func TestKill(t *testing.T) {
	server := start(t, "mem:", "", Options{})
	c, admin := server.client(t), server.client(t)
	startEndless(t, c, admin)
	admin.expect(fmt.Sprint("KILL QUERY ", c.id), "OK")
	holds(t, "the killed query", c.answer(), "ERROR 1317 70100")

	c.expect("BEGIN", "OK")
	c.expect("DELETE FROM digits", "affected=10")
	admin.expect(fmt.Sprint("KILL HARD ", c.id), "OK")
	c.expect("COMMIT", "closed")
	admin.expect("DELETE FROM digits", "affected=10")
	for _, target := range []string{"999", "HARD 999", "SOFT QUERY 999", "HARD CONNECTION 990 + 9", "'999'"} {
		admin.expect("KILL "+target, "ERROR 1094")
	}
	admin.expect("KILL QUERY ID 999", "ERROR 1235")
}

func TestALostClientEndsItsStatement(t *testing.T) {
	server := start(t, "mem:", "", Options{})
	c, admin := server.client(t), server.client(t)
	startEndless(t, c, admin)
	_ = c.socket.Close()
	servertest.Eventually(t, "the connection's end", func() bool { return len(server.connections()) == 1 })
}

func TestAnUnknownOutcomeClosesTheConnection(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.StartRedis(t).URL)
	server := start(t, proxy.URL, "", Options{})
	c := server.client(t)
	c.expect("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s TEXT)", "OK")
	c.expect("INSERT INTO t (s) VALUES ('first')", "OK")
	proxy.CutAfter("unanswered")
	c.expect("INSERT INTO t (s) VALUES ('unanswered')", "closed")
	server.client(t).expect("SELECT COUNT(*) FROM t", `row "\x012"`)
}

func get(server *running, path string) string {
	response := httptest.NewRecorder()
	server.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return fmt.Sprint(response.Code, " ", response.Body)
}

func TestDrain(t *testing.T) {
	server := start(t, "mem:", "", Options{})
	idle, busy := server.client(t), server.client(t)
	busy.expect("CREATE TABLE t (id INT PRIMARY KEY)", "OK")
	busy.expect("BEGIN", "OK")
	busy.expect("INSERT INTO t VALUES (1)", "OK")
	holds(t, "health", get(server, "/healthz"), "200")
	server.stop()
	holds(t, "an idle connection", idle.answer(), "closed")
	holds(t, "health", get(server, "/healthz"), "503")
	busy.expect("COMMIT", "OK")
	<-server.stopped
	if rows := tabletest.Rows(t, server.db, "t"); len(rows) != 1 {
		t.Errorf("the rows are %v", rows)
	}

	server = start(t, "mem:", "", Options{DrainTimeout: time.Millisecond})
	startEndless(t, server.client(t), server.client(t))
	server.stop()
	<-server.stopped
}

func TestLogAndMetrics(t *testing.T) {
	logger, log := logged(t, slog.LevelInfo)
	server := start(t, "mem:", "", Options{Log: logger, SlowQuery: time.Nanosecond})
	dial(t, server.addr, login{password: "a guess"})
	c := server.client(t)
	c.expect("SELECT 'slowly'", "slowly")
	c.expect("SELECT nothing", "ERROR")
	holds(t, "the log", log(), `msg="login failed"`)
	holds(t, "the log", log(), `statement="SELECT 'slowly'"`)
	for _, sample := range []string{"connections_total 2", "refused_total 1", "statements_total 2", "errors_total 1"} {
		holds(t, "the metrics", get(server, "/metrics"), "\nrelkey_serve_"+sample+"\n")
	}
	c.post(mysql.COM_STATISTICS, "")
	holds(t, "the statistics", string(c.next()), "Questions: 2")
}

func TestALostClientFreesItsLocks(t *testing.T) {
	server := start(t, servertest.Redis(t), servertest.Namespace(t), Options{})
	holder, waiter := server.client(t), server.client(t)
	holder.expect("SELECT @@tx_isolation", "REPEATABLE-READ")
	for _, statement := range []string{
		"CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0)", "DO GET_LOCK('job', 0)", "BEGIN", "UPDATE t SET n = 100",
	} {
		holder.expect(statement, "OK")
	}
	waiter.expect("BEGIN", "OK")
	waiter.expect("SELECT * FROM t WHERE id = 1 FOR UPDATE NOWAIT", "ERROR 1205")
	waiter.post(mysql.COM_QUERY, "UPDATE t SET n = n + 1 WHERE id = 1")
	_ = holder.socket.Close()
	holds(t, "the waiting update", waiter.answer(), "affected=1")
	waiter.expect("SELECT CONCAT(n, GET_LOCK('job', 60)) FROM t", `row "\x0211"`)
}

func TestTimeLimits(t *testing.T) {
	c := start(t, "mem:", "", Options{}).client(t)
	c.expect("CREATE TABLE digits (n INT PRIMARY KEY) SELECT * FROM JSON_TABLE('[0,1,2,3,4,5,6,7,8,9]', '$[*]' COLUMNS (n INT PATH '$')) j", "OK")
	c.expect("SET STATEMENT max_statement_time = 0.01 FOR "+endless, "ERROR 1969 70100")
	holds(t, "a prepared one", c.execute("SET STATEMENT max_statement_time = 600 FOR SELECT @v := CONCAT(@@max_statement_time > 0, ?)",
		argument{mysql.MYSQL_TYPE_STRING, 0, "\x01!"}), "1!")
	c.expect("SELECT CONCAT(@@max_statement_time > 0, @v)", "01!")
	c.expect("PREPARE again FROM 'SET STATEMENT max_statement_time = 1 FOR EXECUTE again'", "ERROR 1235")
	c.expect("SET max_statement_time = 0.000001", "OK")
	c.expect(endless, "ERROR 1969 70100")
	c.expect("SET max_statement_time = DEFAULT", "OK")
	c.expect("SELECT COUNT(*) FROM digits", `row "\x0210"`)
	c.expect("SET max_execution_time = 1", "OK")
	c.expect(endless, "ERROR 1969 70100")
	c.expect("DELETE FROM digits WHERE n = 0 AND SLEEP(0.02) = 0", "affected=1")
}

func TestVariablesDescribeTheServer(t *testing.T) {
	server := start(t, "mem:", "", Options{MaxConnections: 7})
	server.client(t).expect("SELECT CONCAT_WS(' ', @@max_connections, @@socket, CONCAT('127.0.0.1:', @@port))", "7 "+server.addr)
}

func TestAnIdleConnectionEndsAndLeavesNothing(t *testing.T) {
	server := start(t, "mem:", "", Options{})
	idle, other := server.client(t), server.client(t)
	for _, statement := range []string{"CREATE TEMPORARY TABLE t (id INT)", "DO GET_LOCK('job', 0)", "SET wait_timeout = 1"} {
		idle.expect(statement, "OK")
	}
	servertest.Eventually(t, "the connection's end", func() bool { return len(server.connections()) == 1 })
	idle.expect("SELECT 1", "closed")
	other.expect("SELECT IS_FREE_LOCK('job')", `row "\x011"`)
	view, err := server.db.Catalog().Refresh(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if left := view.Tables(); len(left) > 0 {
		t.Errorf("the table %s is left", left[0].Name())
	}
}

func TestAResultStreams(t *testing.T) {
	t.Parallel()
	c := start(t, servertest.StartRedis(t).URL, "", Options{}).client(t)
	c.expect("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "OK")
	c.expect("INSERT INTO t VALUES ()"+strings.Repeat(",()", 999), "OK")
	// No server could hold these 10^12 rows.
	c.post(mysql.COM_QUERY, "SELECT a.id FROM t a, t b, t c, t d")
	c.next()
	c.columns()
	if row := c.next(); string(row) != "\x011" {
		t.Errorf("the first row is %q", row)
	}
	_ = c.socket.Close()
}
