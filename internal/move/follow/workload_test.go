package follow_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
)

// sample is a column and the values that the workload gives it, apart from NULL.
type sample struct {
	name, typ string
	values    []string
}

func col(typ string, values ...string) sample { return sample{typ: typ, values: values} }

var mysqlColumns = []sample{
	col("TINYINT", "-128", "127"), col("TINYINT UNSIGNED", "255"), col("SMALLINT", "-32768"), col("SMALLINT UNSIGNED", "65535"),
	col("MEDIUMINT", "-8388608", "-1"), col("MEDIUMINT UNSIGNED", "16777215"), col("INT(6) ZEROFILL", "42", "4294967295"), col("BOOL", "0", "1"),
	col("YEAR", "0", "1901", "2155"), col("BIGINT", "-9223372036854775808"), col("BIGINT UNSIGNED", "18446744073709551615"),
	col("BIT(1)", "0", "1"), col("BIT(13)", "4097"), col("BIT(64)", "18446744073709551615"),
	col("DECIMAL(65,30)", "-12345678901234567890123456789012345.123456789012345678901234567890", "0"), col("DECIMAL(5,2)", "-0.05", "999.99"),
	col("FLOAT", "0.1", "-3.40282e38", "1.17549e-38", "16777217"), col("FLOAT(7,3)", "1234.567"), col("DOUBLE", "0.1", "1.7976931348623157e308", "5e-324"),
	col("DOUBLE(12,4)", "0.1", "12345678.1234"),
	col("CHAR(5)", "'a  '", "''", "'é'"), col("CHAR(255)", "REPEAT('😀', 255)"), col("VARCHAR(300)", "'a '", "''", "'it''s: {x}'", "REPEAT('漢', 300)"),
	col("TEXT", "'a\\0b\\n'", "REPEAT('x', 9000)"), col("LONGTEXT", "'ß'"), col("BINARY(4)", "x'0100'", "x''", "x'ff00ff20'"),
	col("VARBINARY(9)", "x'00'", "x'fffe'", "''"), col("BLOB", "x'00ff80'", "''"),
	col("GEOMETRY", "ST_GeomFromText('LINESTRING(0 0, 1 1)')"), col("POINT", "POINT(13.4, -52.5)"),
	col("VARCHAR(20) CHARACTER SET latin1", "'é€ÿ'", "'plain'"), col("CHAR(8) CHARACTER SET gbk", "'汉字'", "'plain'"),
	col("TEXT CHARACTER SET utf16", "'a😀'", "''"), col("CHAR(3) CHARACTER SET ucs2", "'a'"), col("TINYTEXT CHARACTER SET cp1251", "'Привет'"),
	col("DATE", "'1000-01-01'", "'9999-12-31'", "'0000-00-00'", "'2020-00-00'"), col("TIME", "'-838:59:59'", "'00:00:00'"),
	col("TIME(2)", "'-00:00:00.01'", "'-01:00:01.50'", "'12:00:00'"), col("TIME(6)", "'-12:34:56.000001'", "'838:59:58.999999'"),
	col("DATETIME", "'0000-00-00 00:00:00'", "'2024-02-29 23:59:59'", "'1000-01-01 00:00:00'"),
	col("DATETIME(6)", "'9999-12-31 23:59:59.999999'", "'1969-12-31 23:59:59.000001'", "'2020-00-00 01:02:03.4'"),
	col("TIMESTAMP(3) NULL", "'2038-01-18 03:14:07.999'", "'1970-01-02 00:00:01'", "'0000-00-00 00:00:00'"),
	col("ENUM('a','é','c d')", "'a'", "'é'", "'c d'"), col("SET('x','y','z')", "''", "'x,z'", "'y'"),
	col("JSON", `'{"b": [1, 2.50, null, 1e30, 1.0, 1e-7, 1e15, 123456789012345678e3], "a, b": "c: \\"é<>&\\\\u003c\\n\\u0001\\u2028"}'`, `'null'`, `'"text"'`, `'[]'`, `'18446744073709551615'`,
		`JSON_OBJECT('d', 1.50, 't', CAST('2020-01-02 03:04:05' AS DATETIME))`),
}

var mariadbColumns = []sample{
	col("UUID", "'123e4567-e89b-12d3-a456-426614174000'", "'6ccd780c-baba-4026-9564-5b8c65602400'", "'00000000-0000-0000-0000-000000000000'"),
	col("INET6", "'::'", "'::1'", "'2001:db8:0:1:2:3:4:0'", "'::ffff:1.2.3.4'", "'::1.2.3.4'", "'1::'"), col("INET4", "'10.0.0.0'", "'1.2.3.4'"),
}

var postgresColumns = []sample{
	col("smallint", "-32768"), col("integer", "2147483647"), col("bigint", "-9223372036854775808"), col("oid", "4294967295"), col("boolean", "true", "false"),
	col("numeric(65,30)", "-12345678901234567890123456789012345.123456789012345678901234567890"), col("numeric", "12", "-3"), col("money", "-1234.56"),
	col("real", "0.1", "-3.4e38", "1e-37"), col("double precision", "0.1", "1.7976931348623157e308", "5e-324"),
	col("char(5)", "'a'", "''"), col("varchar(300)", "'a '", "''", "repeat('漢', 300)"), col("name", "'n'"),
	col("text", "E'a\\n\\\\'", "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 300) g)"), col("bytea", `'\x00ff80'`, "''"),
	col("date", "'0001-01-01'", "'9999-12-31'"), col("time", "'23:59:59.999999'", "'24:00:00'"), col("timetz", "'01:02:03+05:30'"),
	col("timestamp(3)", "'2024-02-29 23:59:59.123'"), col("timestamptz", "'2024-06-01 00:00:00.000001+05:45'"), col("interval", "'1 year -2 days 03:04:05'"),
	col("json", `'{"b": 1,  "a": [null]}'`), col("jsonb", `'{"b": 2.50, "a": "é"}'`, "'null'"), col("uuid", "'123E4567-e89b-12d3-a456-426614174000'"),
	col("bit(13)", "B'1000000000001'"), col("varbit", "B'101'"), col("point", "'(13.4,-52.5)'"), col("inet", "'10.0.0.0/8'", "'::1'"),
	col("int[]", "'{{1,2},{NULL,4}}'", "'{}'"), col("text[]", `'{"a,b","",NULL}'`), col("int4range", "'[1,5)'"), col("tsvector", "'a b'"),
	col("mood", "'sad'", "'très bien'"), col("positive", "7"),
}

// workload changes a table of every type, a parent, a child, and two tables without a key.
type workload struct {
	*rig
	random  *rand.Rand
	columns []sample
}

func newWorkload(r *rig) *workload {
	w := &workload{rig: r, random: rand.New(rand.NewPCG(1, 2))}
	w.columns = append(w.columns, map[string][]sample{"postgres": postgresColumns, "mariadb": mariadbColumns}[r.kind]...)
	if r.kind == "postgres" {
		r.exec("CREATE TYPE mood AS ENUM ('sad', 'très bien')", "CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
	} else {
		w.columns = append(w.columns, mysqlColumns...)
	}
	var declared string
	for i := range w.columns {
		c := &w.columns[i]
		c.name = fmt.Sprint("c", i)
		declared += ", " + c.name + " " + c.typ
	}
	r.exec("CREATE TABLE wide (id INT PRIMARY KEY"+declared+")", "CREATE TABLE heap (id INT"+declared+")",
		"CREATE TABLE parent (id INT PRIMARY KEY, name VARCHAR(20), total INT, UNIQUE (name)"+r.pick("", " DEFERRABLE")+")",
		"CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)",
		"CREATE TABLE journal (n INT)", "CREATE INDEX by_total ON parent (total)")
	if r.kind == "postgres" {
		r.exec("ALTER TABLE heap REPLICA IDENTITY FULL", "ALTER TABLE journal REPLICA IDENTITY FULL")
	}
	return w
}

func (w *workload) value(c sample) string {
	if i := w.random.IntN(len(c.values) + 1); i < len(c.values) {
		return c.values[i]
	}
	return "NULL"
}

func (w *workload) statement() string {
	table, c := []string{"wide", "heap"}[w.random.IntN(2)], w.columns[w.random.IntN(len(w.columns))]
	id, other := w.random.IntN(40), w.random.IntN(40)
	values := []string{fmt.Sprint(id)}
	for _, c := range w.columns {
		values = append(values, w.value(c))
	}
	insert := fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, strings.Join(values, ", "))
	choices := []string{
		insert, insert,
		fmt.Sprintf("UPDATE %s SET %s = %s WHERE id = %d", table, c.name, w.value(c), id),
		fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", table, other, id),
		fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id),
		fmt.Sprintf("INSERT INTO parent VALUES (%d, 'n%d', 0)", id, w.random.IntN(1000)),
		fmt.Sprintf("UPDATE parent SET total = total + 1 WHERE id < %d", id),
		fmt.Sprintf("UPDATE parent SET id = %d WHERE id = %d", other, id),
		fmt.Sprintf("DELETE FROM parent WHERE id = %d AND total > 20", id),
		fmt.Sprintf("INSERT INTO child SELECT %d, id FROM parent WHERE id = %d", w.random.IntN(1000), id),
		// A change that is applied twice shows here, since nothing refuses it.
		fmt.Sprintf("INSERT INTO journal VALUES (%d), (%[1]d)", id),
	}
	return choices[w.random.IntN(len(choices))]
}

// transact runs a random transaction, and reports whether it committed. Some break a key, and some are rolled back.
func (w *workload) transact(ctx context.Context) bool {
	tx, err := w.pool.BeginTx(ctx, nil)
	if err != nil {
		return false
	}
	defer tx.Rollback() //nolint:errcheck // It fails after a commit.
	_, err = tx.Exec(w.pick("SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+05:30'", "SET LOCAL TimeZone = 'Asia/Kolkata'"))
	for i := w.random.IntN(3); err == nil && i >= 0; i-- {
		_, err = tx.Exec(w.statement())
	}
	return err == nil && w.random.IntN(20) > 0 && tx.Commit() == nil
}

// fill gives each column each of its values, in both tables that have them all.
func (w *workload) fill() {
	for i := range 6 {
		values := []string{fmt.Sprint(100 + i)}
		for _, c := range w.columns {
			values = append(values, c.values[i%len(c.values)])
		}
		w.exec(w.pick("SET sql_mode = 'STRICT_ALL_TABLES';", "") + fmt.Sprintf("INSERT INTO wide VALUES (%s); INSERT INTO heap VALUES (%[1]s)", strings.Join(values, ", ")))
	}
}
