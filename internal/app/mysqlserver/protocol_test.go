package mysqlserver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const everyType = `CREATE TABLE t (
	id INT AUTO_INCREMENT PRIMARY KEY, ti TINYINT, bo BOOL, tu TINYINT UNSIGNED NOT NULL, si SMALLINT UNIQUE, mi MEDIUMINT,
	mu MEDIUMINT UNSIGNED, iu INT UNSIGNED, bi BIGINT, bu BIGINT UNSIGNED, b1 BIT, b9 BIT(9), de DECIMAL(10,2),
	du DECIMAL(30,0) UNSIGNED, f FLOAT, f3 FLOAT(7,3), db DOUBLE, c CHAR(3), vc VARCHAR(10), vb VARCHAR(10) COLLATE utf8mb4_bin,
	tt TINYTEXT, tx TEXT, mt MEDIUMTEXT, lt LONGTEXT, bn BINARY(3), vbn VARBINARY(9), bl BLOB, lb LONGBLOB, d DATE, tm TIME(3),
	dt DATETIME, dt6 DATETIME(6), ts TIMESTAMP NULL, ts2 TIMESTAMP(2) NOT NULL DEFAULT NOW(2) ON UPDATE NOW(2), y YEAR,
	e ENUM('a','bcd'), s SET('a','bcd'), j JSON, p POINT, u UUID, KEY (mi, mu), UNIQUE (iu, bi))`

var everyValue = []string{
	`INSERT INTO t VALUES (NULL, -128, 1, 255, -32768, -8388608, 16777215, 4294967295, -9223372036854775808,
	18446744073709551615, 1, 300, -12345678.90, 123456789012345678901234567890, 1.1, 12.5, 1e300, 'é', '数据😀', 'Ab', 'tiny',
	REPEAT('x', 300), '', 'long', 'a', 0x00ff, 0xfb, '', '2024-02-29', '-838:59:58.125', '2024-01-01', '9999-12-31 23:59:59.000001',
	'2001-02-03 04:05:06', '2001-02-03 04:05:06.70', 2155, 'bcd', 'a,bcd', '{"a": [1]}', POINT(1.5, -2),
	'123e4567-e89b-12d3-a456-426614174000')`,
	`INSERT INTO t (tu, ts2) VALUES (0, '2020-01-01')`,
	`INSERT INTO t (tu, ts2, d, tm, dt, y, f, b9) VALUES (0, '2020-01-01', '0000-00-00', 0, '0000-00-00', 0, 123456789, 0)`,
}

func TestEveryTypeIsSentAsByMariaDB(t *testing.T) {
	w := connectTwins(t, login{})
	w.run(everyType)
	w.run(everyValue...)
	for _, query := range []string{
		"SELECT * FROM t ORDER BY id",
		"SELECT a.id AS n, b.id, b.tu FROM t a LEFT JOIN t b ON a.id = b.si WHERE a.id = 1",
		"SELECT vc FROM t WHERE id = 0",
	} {
		w.run(query)
		w.execute(query)
	}
	w.compare("the list of fields", func(c *client) string {
		c.query("CREATE TABLE small (id BIGINT PRIMARY KEY, name VARCHAR(7))")
		c.post(mysql.COM_FIELD_LIST, "small\x00")
		return c.columns()
	})
}

func TestComputedColumnsHaveMariaDBsTypes(t *testing.T) {
	w := connectTwins(t, login{})
	w.run(everyType, everyValue[0])
	w.loosely()
	for _, list := range []string{
		"1.50, 1e0, 'ab', NULL, id + 1, de * 2, id / 3, -db, CONCAT(vc, 'a'), x'41', IFNULL(e, 'a'), CAST(id AS UNSIGNED)",
		"DATE(dt6), TIME(dt6), dt + INTERVAL 1 DAY, IF(id, d, d), COALESCE(ts, dt), b9 + 0",
		"COUNT(*), SUM(id), AVG(id), MAX(vc), MAX(id), MIN(ts), MAX(f), MAX(e), MAX(tx)",
	} {
		w.run("SELECT " + list + " FROM t")
		w.execute("SELECT " + list + " FROM t")
	}
}

func TestArguments(t *testing.T) {
	w := connectTwins(t, login{})
	w.run(everyType)
	text := func(code byte, s string) argument { return argument{code, 0, string(appendCounted(nil, s))} }
	w.execute(`INSERT INTO t (tu, ti, si, mi, bi, bu, f, db, de, vc, bl, vbn, d, dt6, ts2, tm, y, c) VALUES (?`+strings.Repeat(", ?", 17)+")",
		argument{mysql.MYSQL_TYPE_TINY, unsignedArgument, "\xff"}, argument{mysql.MYSQL_TYPE_TINY, 0, "\xff"},
		argument{mysql.MYSQL_TYPE_SHORT, 0, "\x00\x80"}, argument{mysql.MYSQL_TYPE_LONG, 0, "\xfe\xff\xff\xff"},
		argument{mysql.MYSQL_TYPE_LONGLONG, 0, strings.Repeat("\xff", 8)},
		argument{mysql.MYSQL_TYPE_LONGLONG, unsignedArgument, strings.Repeat("\xff", 8)},
		argument{mysql.MYSQL_TYPE_FLOAT, 0, "\xcd\xcc\x8c\x3f"}, argument{mysql.MYSQL_TYPE_DOUBLE, 0, "\x00\x00\x00\x00\x00\x00\x04\xc0"},
		text(mysql.MYSQL_TYPE_NEWDECIMAL, "-12.30"), text(mysql.MYSQL_TYPE_VAR_STRING, "'\\数"),
		text(mysql.MYSQL_TYPE_BLOB, "\x00\xff"), text(mysql.MYSQL_TYPE_STRING, "\xc3\x28"),
		text(mysql.MYSQL_TYPE_DATE, "\xe8\x07\x02\x1d"), text(mysql.MYSQL_TYPE_DATETIME, "\xe8\x07\x02\x1d\x17\x3b\x3a\x01\x02\x03\x00"),
		text(mysql.MYSQL_TYPE_TIMESTAMP, "\xe8\x07\x02\x1d\x01\x02\x03"), text(mysql.MYSQL_TYPE_TIME, "\x01\x02\x00\x00\x00\x03\x04\x05"),
		argument{mysql.MYSQL_TYPE_SHORT, 0, "\xe8\x07"}, argument{code: mysql.MYSQL_TYPE_NULL})
	w.run("SELECT * FROM t")
	w.execute("SELECT id FROM t WHERE vc = ? LIMIT ?", text(mysql.MYSQL_TYPE_STRING, "'\\数"), text(mysql.MYSQL_TYPE_STRING, "1"))
	w.execute("SELECT id FROM t LIMIT ?", argument{mysql.MYSQL_TYPE_DOUBLE, 0, "\x00\x00\x00\x00\x00\x00\x00\x40"})
	w.execute("SELECT * FROM nowhere WHERE id = ?")
	w.execute("UPDATE t SET nothing = ?")

	w.compare("long data, and types that are sent once", func(c *client) string {
		id, _ := c.prepare("UPDATE t SET lb = ?, ts2 = ts2 WHERE id = ?")
		one := argument{mysql.MYSQL_TYPE_TINY, 0, "\x01"}
		c.post(mysql.COM_STMT_SEND_LONG_DATA, id+"\x00\x00dropped")
		answer := c.command(mysql.COM_STMT_RESET, id)
		c.post(mysql.COM_STMT_SEND_LONG_DATA, id+"\x00\x00in \xff")
		c.post(mysql.COM_STMT_SEND_LONG_DATA, id+"\x00\x00pieces")
		answer += c.command(mysql.COM_STMT_EXECUTE, execution(id, argument{code: mysql.MYSQL_TYPE_BLOB}, one))
		answer += c.query("SELECT lb FROM t")
		answer += c.command(mysql.COM_STMT_EXECUTE, execution(id)+"\x00\x00\x05again\x01")
		answer += c.query("SELECT lb FROM t") + c.command(mysql.COM_STMT_FETCH, id+"\x01\x00\x00\x00")
		c.post(mysql.COM_STMT_CLOSE, id)
		return answer + c.command(mysql.COM_STMT_EXECUTE, execution(id))
	})
}

func TestCountsAndStatus(t *testing.T) {
	for _, capabilities := range []uint32{0, mysql.CLIENT_FOUND_ROWS} {
		w := connectTwins(t, login{capabilities: capabilities})
		w.run(
			"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) UNIQUE, n INT)",
			"INSERT INTO t (name, n) VALUES ('a', 1), ('b', 2)", "INSERT INTO t VALUES (7, 'c', 2)",
			"UPDATE t SET n = 2", "UPDATE t SET n = 2 WHERE id = 7", "UPDATE t SET n = 2 WHERE id = 8",
			"INSERT INTO t VALUES (7, 'c', 2) ON DUPLICATE KEY UPDATE n = 2",
			"INSERT INTO t VALUES (7, 'c', 2), (8, 'd', 0) ON DUPLICATE KEY UPDATE n = 3",
			"REPLACE INTO t VALUES (7, 'c', 4), (9, 'e', 0)", "INSERT INTO t SELECT id + 10, NULL, n FROM t WHERE id = 9",
			"BEGIN", "DELETE FROM t WHERE n = 0", "SELECT id FROM t ORDER BY id", "ROLLBACK",
			"START TRANSACTION READ ONLY", "COMMIT", "SET autocommit = 0", "DELETE FROM t WHERE id = 9", "COMMIT",
			"SET autocommit = 1", "/* nothing */",
		)
		w.fail("INSERT INTO t (name) VALUES ('a')", "SELECT * FROM absent", "SELECT nothing FROM t", "SELEC 1", "", "SELECT 1; SELECT 2")
		w.compare("ping", func(c *client) string { return c.command(mysql.COM_PING, "") })
		w.compare("an unknown command", func(c *client) string { return c.command(mysql.COM_TIME, "") })
	}
}

func TestSeveralStatements(t *testing.T) {
	w := connectTwins(t, login{capabilities: mysql.CLIENT_MULTI_STATEMENTS})
	w.run("CREATE TABLE t (s VARCHAR(9) PRIMARY KEY); INSERT INTO t VALUES ('a;b') /* ; */; SELECT s FROM t -- ;\n; ")
	w.fail("INSERT INTO t VALUES ('c'); INSERT INTO t VALUES ('c'); INSERT INTO t VALUES ('d')")
	w.run("SET NAMES latin1; INSERT INTO t VALUES ('\xe9'); SET NAMES utf8mb4; SELECT s FROM t ORDER BY s")
	w.compare("turned off", func(c *client) string {
		c.post(mysql.COM_SET_OPTION, "\x01\x00")
		return fmt.Sprint(c.next()[0], c.query("SELECT 1; SELECT 2"))
	})
}

func TestResetAndChangeUser(t *testing.T) {
	w := connectTwins(t, login{})
	w.run("CREATE TABLE t (id INT PRIMARY KEY)")
	w.loosely()
	for name, restart := range map[string]func(*client) string{
		"reset": func(c *client) string { return c.command(mysql.COM_RESET_CONNECTION, "") },
		"change user": func(c *client) string {
			c.post(mysql.COM_CHANGE_USER, "root\x00\x00"+w.database+"\x00\x2d\x00"+mysql.AUTH_NATIVE_PASSWORD+"\x00")
			return c.finishLogin()
		},
	} {
		w.run("SET @v = 1", "SET autocommit = 0", "INSERT INTO t VALUES (1)")
		w.compare(name, func(c *client) string {
			id, _ := c.prepare("SELECT 1")
			return restart(c) + c.command(mysql.COM_STMT_EXECUTE, execution(id))
		})
		w.run("SELECT COUNT(*), DATABASE(), IF(@v IS NULL, 'unset', 'set') FROM t")
	}
}

func TestSessionTracking(t *testing.T) {
	w := connectTwins(t, login{capabilities: mysql.CLIENT_SESSION_TRACK})
	w.run("CREATE DATABASE "+w.database+"_next", "USE "+w.database+"_next", "SET character_set_results = latin1", "SET autocommit = 0",
		"SET time_zone = '+01:00'", "SET @v = 1", "CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1), (2)")
}

func TestCharacterSets(t *testing.T) {
	for _, test := range []struct {
		name      string
		collation byte
		text      string
	}{
		{"latin1", 8, "caf\xe9 \x80\x81"},
		{"gbk", 28, "\xca\xfd\xbe\xdd \x95\x5c"}, // The last byte looks like a backslash.
		{"utf8mb3", 33, "a数据"},
		{"binary", 63, "a数据😀"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := connectTwins(t, login{collation: test.collation})
			w.run(
				"CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20) UNIQUE, b BLOB)",
				"INSERT INTO t VALUES (1, '"+test.text+"', _binary'"+test.text+"')",
				"INSERT INTO t VALUES (2, _utf8mb4 x'C3A9E695B0F09F9880', '\xff\\0\\'')",
				"INSERT INTO t VALUES (3, NULL, '"+test.text+"')",
			)
			sent := argument{mysql.MYSQL_TYPE_VAR_STRING, 0, string(appendCounted(nil, test.text))}
			w.execute("UPDATE t SET b = ? WHERE id = 1", sent)
			w.execute("SELECT s FROM t WHERE s = ?", sent)
			w.run("SELECT s, b FROM t ORDER BY id")
			w.fail("INSERT INTO t (id, s) VALUES (5, '" + test.text[:4] + "'), (6, '" + test.text[:4] + "')")
			w.run("SET character_set_results = NULL", "SELECT s FROM t ORDER BY id", "SET NAMES utf8mb4", "SELECT s, b FROM t ORDER BY id")
		})
	}
}

func TestLiteralsHaveTheCollationOfTheLogin(t *testing.T) {
	for _, collation := range []byte{45, 46, 63, 224} {
		w := connectTwins(t, login{collation: collation})
		w.run("CREATE TABLE t (cased INT, expands INT)", "INSERT INTO t VALUES ('a' = 'A', 'ß' = 'ss')", "SELECT * FROM t")
	}
}

func TestLoadDataLocal(t *testing.T) {
	w := connectTwins(t, login{capabilities: mysql.CLIENT_LOCAL_FILES})
	w.run("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), n INT DEFAULT 5)")
	var many strings.Builder
	for i := range 1100 {
		fmt.Fprintf(&many, "%d\trow\t%d\n", 100+i, i)
	}
	for _, test := range [][2]string{
		{"INTO TABLE t", "1\ta\\tb\\\nc\t\\N\n2\tNULL\t2\n3\t\\Nx\t3"},
		{"REPLACE INTO TABLE t FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' LINES TERMINATED BY '\\r\\n' IGNORE 1 LINES (s, id)",
			"name,id\r\n\"a,\"\"b\"\"\r\n\",\"3\"\r\nNULL,4\r\n\"NULL\",5\r\n\"x\"y\",6\r\n"},
		{"INTO TABLE t CHARACTER SET latin1 FIELDS TERMINATED BY '||' LINES STARTING BY '>' (id, s, @n) SET n = @n * id",
			"junk\nmore>7||caf\xe9||3\n>8||a|b||\\N\n"},
		{"INTO TABLE t", "1\tduplicate\t1\n9\ttoo many\t9\t9\n10\tno number\tx\n"},
		{"INTO TABLE t", "11\tended\t1\t\n12\ttwice\t2\t\t\n"},
		{"INTO TABLE t", ""},
		{"INTO TABLE t", many.String()},
	} {
		w.ours.file, w.mariadb.file = test[1], test[1]
		w.run("LOAD DATA LOCAL INFILE 'rows.txt' "+test[0], "SELECT * FROM t WHERE id < 103 OR id > 1195 ORDER BY id")
	}
	w.fail("LOAD DATA LOCAL INFILE 'rows.txt' INTO TABLE absent")
}
