package transfer_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
)

// Each definition is as its dump tool writes it.
func TestUnusualDefinitions(t *testing.T) {
	const postgres = "SET standard_conforming_strings = on;\n"
	for _, c := range []struct{ dump, remark, rows string }{
		{"CREATE TABLE t (a int DEFAULT nextval(`app`.`sq`)); INSERT INTO t VALUES (100);", "the default expression of column a", "100"},
		{"CREATE TABLE t (a int DEFAULT NULL WITHOUT SYSTEM VERSIONING) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1);", "SYSTEM VERSIONING is left out", "1"},
		{
			"CREATE TABLE t (s bigint GENERATED ALWAYS AS ROW START, e bigint GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (`s`, `e`)); INSERT INTO t VALUES (1, 2);",
			"PERIOD FOR SYSTEM_TIME", "1,2",
		},
		{
			"CREATE TABLE t (a int, s date, e date, PERIOD FOR `p` (`s`, `e`), UNIQUE KEY `a` (`a`,`p` WITHOUT OVERLAPS)); INSERT INTO t (a) VALUES (1), (1);",
			"a key WITHOUT OVERLAPS", "1,NULL,NULL 1,NULL,NULL",
		},
		{"CREATE TABLE t (v vector(1)); INSERT INTO t VALUES (0x0000803F);", "the type VECTOR", "x'0000803f'"},
		{"CREATE TABLE t (a double AUTO_INCREMENT PRIMARY KEY); INSERT INTO t VALUES (1);", "AUTO_INCREMENT on the DOUBLE column a", "1e0"},
		{"CREATE TABLE t (p point NOT NULL, SPATIAL KEY (p)); INSERT INTO t VALUES (POINT(500, 0));", "t.p (longitude 500", "'POINT(500 0)'"},
		{"SET ROLE importer; CREATE TABLE t (a int); INSERT INTO t VALUES (1);", "SET ROLE", "1"},
		{
			postgres + "CREATE TYPE public.pair AS (a integer, b text); CREATE TABLE public.t OF public.pair (a NOT NULL); CREATE TABLE public.u (); INSERT INTO public.t VALUES (1, 'x');",
			"table without columns [u]", "1,'x'",
		},
		{postgres + "CREATE TYPE public.e AS ENUM ('x '); CREATE TABLE public.t (a public.e); INSERT INTO public.t VALUES ('x ');", "kept as the text", "'x '"},
	} {
		t.Run(c.remark, func(t *testing.T) {
			f := newFixture(t)
			contains(t, remarks(f.load(transfer.Options{}, f.file("t.sql", c.dump))), c.remark)
			equal(t, f.rows("t"), c.rows)
		})
	}
}

func TestSerialWithoutKeyLoadsIntoMariaDB(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.sql", "CREATE TABLE t (g int, id int AUTO_INCREMENT, PRIMARY KEY (g, id)) ENGINE=MyISAM; INSERT INTO t VALUES (1, 1), (2, 1);"))
	equal(t, len(newMariaDB(t, strings.NewReader(f.export())).values()["t"]), 2)
}
