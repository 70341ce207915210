package transfer_test

import (
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
)

func TestSkipBadDoesNotHideTruncation(t *testing.T) {
	for _, content := range []string{"a,b\n1,x\n2,\"y\n3,z\n", "a,b\n1,x\n2", "{\"a\":1,\"b\":\"x\"}\n{\"a\":2,\"b"} {
		f := newFixture(t)
		f.load(transfer.Options{}, f.file("t", "a,b\n7,old\n"))
		opts := transfer.Options{Existing: transfer.Replace, SkipBad: f.dir + "/bad"}
		f.refuses(opts, f.file("t", content), "the file ends in this row", "--allow-incomplete")
		equal(t, f.rows("t"), "7,'old'")
		opts.AllowIncomplete = true
		equal(t, f.load(opts, f.file("t", content)).BadRows, 1)
		equal(t, f.rows("t"), "1,'x'")
	}
}

func TestDecodingLosesNothing(t *testing.T) {
	f := newFixture(t)
	f.refuses(transfer.Options{Encoding: "gbk"}, f.file("t.csv", "a,b\n1,x\n2,caf\xe9\n"), "line 3 is not valid gbk")
	f.refuses(transfer.Options{}, f.file("t.csv", "\xff\xfea\x00\n\x00b\x00c"), "line 2 is not valid UTF-16")
	f.refuses(transfer.Options{}, f.file("t.sql", "SET client_encoding = 'GBK';\nCREATE TABLE t (a text);\nCOPY t FROM stdin;\ncaf\xe9\n\\.\n"), "line 4 is not valid gbk")
	f.refuses(transfer.Options{Encoding: "windows-1252"}, f.file("t.sql", "CREATE TABLE t (b BLOB); INSERT INTO t VALUES ('\xe9');"), "--hex-blob")
	f.load(transfer.Options{}, f.file("t.csv", "\xff\xfea\x00\n\x00\xfd\xff"))
	equal(t, f.rows("t"), "'\uFFFD'")
	f.load(transfer.Options{Encoding: "windows-1252"}, f.file("u.sql", "CREATE TABLE u (a TEXT, b BLOB); INSERT INTO u VALUES ('\xe9', 0xe9);"))
	contains(t, f.export("u"), "('é',x'e9')")
}

func TestRowsAreNotTakenForTitles(t *testing.T) {
	f := newFixture(t)
	remarked := f.file("t.csv", "name,city,,\nAnn,Oslo,,\nBob,Rome,moved,ask\nCy,Bern,,\n")
	f.refuses(transfer.Options{}, remarked, "line 1 or line 3", "--skip-lines 0 or --skip-lines 2")
	f.refuses(transfer.Options{}, f.file("u.csv", "name\nAnn\nSmith, John\n"), "line 1 or line 3")
	f.load(transfer.Options{Sheet: sheet.Options{CSV: csvfile.Options{SkipLines: new(0)}}}, remarked)
	equal(t, f.counts(), map[string]int{"t": 3})
}

func TestPhpMyAdminWrappingIsNotTakenForRows(t *testing.T) {
	f := newFixture(t)
	f.refuses(transfer.Options{}, f.file("t.json", `[
{"type":"header","version":"5.2.1","comment":"Export to JSON plugin for PHPMyAdmin"},
{"type":"table","name":"t","database":"shop","data":[{"id":"1"}]}]`), "phpMyAdmin", "jq")
}

func TestQualifiedNamesKeepDatabasesApart(t *testing.T) {
	f := newFixture(t)
	dump := f.file("t.sql", `
		DROP TABLE IF EXISTS a.t; CREATE TABLE a.t (id INT); INSERT INTO a.t VALUES (1);
		DROP TABLE IF EXISTS b.t; CREATE TABLE b.t LIKE a.t; INSERT INTO b.t VALUES (2);
		INSERT INTO mysql.user VALUES ('root');
		USE b; INSERT INTO a.t SET id = 3; INSERT INTO t VALUES (4); ALTER TABLE a.t ADD n INT DEFAULT 9;`)
	for range 2 {
		f.load(transfer.Options{}, dump)
		equal(t, f.rows("t"), "1,9 3,9")
		equal(t, f.rows("b_t"), "2 4")
	}
	f.load(transfer.Options{}, f.file("t.sql", "DROP TABLE a.t; CREATE TABLE t (id INT); INSERT INTO a.t VALUES (5);"))
	equal(t, f.rows("t"), "5")
}

func TestHeaderThatLooksLikeARowIsNoted(t *testing.T) {
	f := newFixture(t)
	contains(t, remarks(f.load(transfer.Options{}, f.file("t.csv", "Ann,1\nBo,2\n"))), `"Ann,1", is taken for the header`, "--no-header")
	equal(t, len(f.load(transfer.Options{}, f.file("u.csv", "name,n\nBo,2\n")).Notes), 0)
}

func TestWrappedEmptyListIsNoRow(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.json", `{"data": [{"id": 1}]}`))
	f.load(transfer.Options{Existing: transfer.Append}, f.file("t.json", `{"data": [ ]}`))
	equal(t, f.rows("t"), "1")
}
