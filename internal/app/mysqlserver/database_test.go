package mysqlserver

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestDatabasesBehaveAsInMariaDB(t *testing.T) {
	w := connectTwins(t, login{})
	w.loosely()
	other := w.database + "_other"
	named := func(statements ...string) []string {
		for i := range statements {
			statements[i] = strings.NewReplacer("OTHER", other, "FIRST", w.database).Replace(statements[i])
		}
		return statements
	}
	w.run(named(
		"CREATE DATABASE OTHER DEFAULT CHARACTER SET utf8mb4", "CREATE SCHEMA IF NOT EXISTS OTHER", "SHOW CREATE DATABASE OTHER",
		"CREATE TABLE t (s VARCHAR(9))", "CREATE TABLE OTHER.t (s VARCHAR(9) PRIMARY KEY)",
		"CREATE TABLE OTHER.child (s VARCHAR(9), FOREIGN KEY (s) REFERENCES t (s))",
		"INSERT INTO t VALUES ('first')", "INSERT INTO OTHER.t VALUES ('other'), ('more')", "DELETE a FROM OTHER.t a WHERE s = 'more'",
		"SELECT s, DATABASE() FROM OTHER.t", "SELECT FIRST.t.s FROM t JOIN FIRST.t b USING (s)",
		"WITH c AS (SELECT s FROM OTHER.t) SELECT * FROM c", "SHOW TABLES FROM OTHER", "SHOW DATABASES LIKE 'OTHER'",
		"FLUSH TABLES", "FLUSH PRIVILEGES", "ALTER DATABASE COLLATE utf8mb4_bin", "SELECT @@collation_database",
		"USE OTHER", "SELECT s, DATABASE() FROM t",
	)...)
	w.fail(named("CREATE DATABASE OTHER", "USE OTHER_not", "DROP DATABASE OTHER_not", "SELECT * FROM FIRST.absent",
		"CREATE TABLE OTHER_not.t (id INT)", "DROP DATABASE FIRST.OTHER", "CREATE DATABASE ``", "CREATE DATABASE OTHER_not COLLATE nonsense")...)
	w.run(named("DROP DATABASE OTHER", "DROP DATABASE IF EXISTS OTHER", "SELECT IFNULL(DATABASE(), 'none')", "SELECT * FROM FIRST.t")...)
	w.fail("SELECT * FROM t", "SHOW TABLES", "CREATE TABLE t (id INT)")
	w.compare("COM_INIT_DB", func(c *client) string { return c.command(mysql.COM_INIT_DB, w.database) + c.query("SELECT * FROM t") })
}

func TestSeveralDatabasesAtOnce(t *testing.T) {
	w := connectTwins(t, login{})
	w.loosely()
	for statement := range strings.SplitSeq(`CREATE DATABASE OTHER COLLATE utf8mb4_bin; SET time_zone = '+02:00';
		CREATE TABLE OTHER.t (id INT PRIMARY KEY, s VARCHAR(9), at TIMESTAMP NULL); CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9));
		INSERT INTO OTHER.t VALUES (1, 'a', '2020-01-01'), (2, 'A', NULL); SELECT id FROM OTHER.t WHERE s = 'a';
		INSERT INTO t SELECT id, CONCAT(s, '!') FROM OTHER.t; SELECT * FROM t JOIN OTHER.t o USING (id) ORDER BY id;
		UPDATE t SET s = (SELECT o.s FROM OTHER.t o WHERE o.id = 2) WHERE id = 1;
		WITH t AS (SELECT s FROM t) SELECT t.s, o.s FROM t, OTHER.t o WHERE o.id = 1 ORDER BY 1;
		BEGIN; SELECT COUNT(*) FROM t; SAVEPOINT p; DELETE FROM OTHER.t WHERE id = 1; SELECT COUNT(*) FROM t, OTHER.t o;
		ROLLBACK TO p; DELETE FROM OTHER.t WHERE id = 2; SELECT COUNT(*) FROM t; COMMIT; SELECT id FROM OTHER.t;
		USE information_schema; SELECT DEFAULT_COLLATION_NAME FROM SCHEMATA WHERE SCHEMA_NAME = 'OTHER'`, ";") {
		w.run(strings.ReplaceAll(statement, "OTHER", w.database+"_bin"))
	}

	w.ours.expect("ANALYZE TABLE "+w.database+".t", `\aanalyze\x06status\x02OK"`)
	w.ours.expect("OPTIMIZE TABLE "+w.database+".absent", "Operation failed")
	w.ours.expect("FLUSH TABLES WITH READ LOCK", "ERROR 1235")

	// No write spans namespaces, which may lie on different nodes.
	c := w.ours
	c.expect("USE "+w.database, "OK")
	c.expect("RENAME TABLE t TO "+w.database+"_bin.moved", "ERROR 1235")
	c.expect("CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES "+w.database+"_bin.t (id))", "ERROR 1235")
	c.expect("BEGIN", "OK")
	c.expect("DELETE FROM t", "affected=2")
	c.expect("DELETE FROM "+w.database+"_bin.t", "ERROR 1235")
	c.expect("ROLLBACK", "OK")
	c.expect("SELECT COUNT(*) FROM t", `row "\x012"`)
}

func TestDatabasesAreNamespaces(t *testing.T) {
	for name, url := range map[string]string{"redis": servertest.StartRedis(t).URL, "cluster": servertest.Cluster(t)} {
		t.Run(name, func(t *testing.T) {
			// A server of one namespace stands for a Go program, which registers no database.
			program := start(t, url, "shop:1", Options{}).client(t)
			program.expect("CREATE TABLE t (id INT PRIMARY KEY)", "OK")
			program.expect("INSERT INTO t VALUES (1)", "OK")
			program.expect("CREATE DATABASE other", "ERROR 1044")
			program.expect("USE relkey", "ERROR 1049")

			server := start(t, url, "", Options{})
			c := server.client(t)
			c.expect("CREATE DATABASE shop", "OK")
			c.expect("CREATE TABLE shop.t (id INT PRIMARY KEY, s TEXT)", "OK")
			c.expect("INSERT INTO shop.t VALUES (1, 'ada')", "OK")
			holds(t, "the row's key", strings.Join(tabletest.Do(t, server.db, "HGET", "{shop}:t:1", "s"), ""), "ada")
			start(t, url, "", Options{}).client(t).expect("SHOW DATABASES", `relkey"`+"\n"+`row "\x04shop"`+"\n"+`row "\x06shop:1"`)

			tabletest.Do(t, server.db, "SET", "{shop}:note", "mine")
			c.expect("DROP DATABASE shop", "affected=1")
			c.expect("USE shop", "ERROR 1049")
			holds(t, "the keys left", strings.Join(tabletest.Do(t, server.db, "EXISTS", "{shop}:t:1", "{shop}:note"), ""), "1")
			c.expect("SELECT id FROM `shop:1`.t", `row "\x011"`)
		})
	}
}

func TestAPreparedStatementStaysInItsDatabase(t *testing.T) {
	w := connectTwins(t, login{})
	w.loosely()
	other := w.database + "_later"
	w.run("CREATE DATABASE "+other, "CREATE TABLE t (n INT)", "CREATE TABLE "+other+".t (n INT)")
	w.compare("a binary one", func(c *client) string {
		c.expect("PREPARE adding FROM 'INSERT INTO t VALUES (1)'", "OK")
		c.expect("PREPARE reading FROM 'SELECT n, DATABASE() FROM t'", "OK")
		id, _ := c.prepare("INSERT INTO t VALUES (2)")
		c.expect("USE "+other, "OK")
		return c.command(mysql.COM_STMT_EXECUTE, execution(id))
	})
	w.run("EXECUTE adding", "EXECUTE reading", "SELECT COUNT(*), DATABASE() FROM t", "DROP DATABASE "+other)
}

func TestAJoinWritesInTheDatabaseOfItsTarget(t *testing.T) {
	w := connectTwins(t, login{})
	w.loosely()
	u := w.database + "_target.u"
	w.run("CREATE DATABASE "+w.database+"_target", "CREATE TABLE t (id INT PRIMARY KEY, n INT)",
		"CREATE TABLE "+u+" (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 10), (2, 20)", "INSERT INTO "+u+" SELECT id, 0 FROM t",
		"UPDATE t JOIN "+u+" USING (id) SET u.n = t.n", "DELETE x FROM t JOIN "+u+" x USING (id) WHERE t.n = 20",
		"SELECT * FROM "+u, "SELECT * FROM t ORDER BY id", "DROP DATABASE "+w.database+"_target")
}

func TestATableOfAnotherDatabaseKeepsItsDeclarations(t *testing.T) {
	w := connectTwins(t, login{})
	w.loosely()
	u := w.database + "_source.u"
	w.run("CREATE DATABASE "+w.database+"_source",
		"CREATE TABLE "+u+" (id INT PRIMARY KEY, s VARCHAR(9) NOT NULL DEFAULT 'x', day DATE NOT NULL)",
		"INSERT INTO "+u+" VALUES (1, 'a', 0), (2, 'b', '2026-01-01')")
	w.compare("the copy", func(c *client) string {
		c.expect("CREATE TABLE t SELECT * FROM "+u, "affected=2")
		return c.query("SHOW CREATE TABLE t")
	})
	w.run("SELECT t.id, u.s FROM t LEFT JOIN "+u+" ON u.id = t.id + 1 ORDER BY 1",
		"SELECT t.id FROM t JOIN "+u+" USING (id) WHERE u.day IS NULL", "DROP DATABASE "+w.database+"_source")
}

func TestTheTablesOfAnAbsentDatabase(t *testing.T) {
	w := connectTwins(t, login{})
	w.loosely()
	w.run("CREATE TABLE t (id INT)", "DROP TABLE IF EXISTS absent.t")
	w.fail("SELECT * FROM absent.t", "INSERT INTO absent.t VALUES (1)", "UPDATE absent.t SET id = 1", "DROP TABLE absent.t",
		"TRUNCATE absent.t", "DESCRIBE absent.t", "SHOW CREATE TABLE absent.t", "ALTER TABLE absent.t ADD n INT",
		"SELECT * FROM t, absent.u", "LOCK TABLES absent.t READ", "SHOW TABLES FROM absent", "CREATE TABLE absent.t (id INT)")
}

func TestADatabaseIsDroppedAndMadeAgain(t *testing.T) {
	server := start(t, "mem:", "", Options{})
	admin, user := server.client(t), server.client(t)
	for _, statement := range []string{"CREATE DATABASE d", "CREATE TABLE d.t (id INT)", "CREATE TEMPORARY TABLE d.t (n INT)"} {
		admin.expect(statement, "OK")
	}
	user.expect("USE d", "OK")
	admin.expect("DROP DATABASE d", "affected=1")
	admin.expect("CREATE DATABASE d", "OK")
	user.expect("SELECT * FROM t", "ERROR 1146")
	user.expect("CREATE TEMPORARY TABLE mine (id INT)", "OK")
	user.expect("INSERT INTO mine VALUES (1)", "affected=1")
}
