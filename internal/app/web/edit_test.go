package web

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestAnEditChangesJustTheKeysOfItsPreview(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	s := newSite(db, true, generous)
	for table, c := range map[string]struct {
		definition  string
		added, edit map[string]*string
		want        string
	}{
		"cells": {
			"(id INT PRIMARY KEY, bits BIT(4), raw BLOB, n INT, twice INT AS (n * 2), KEY (n) COMMENT 'relkey: kind=score') COMMENT='relkey: layout=columns'",
			map[string]*string{"id": new("1"), "bits": new("5"), "raw": new("0x00ff"), "n": new("1")}, map[string]*string{"n": new("2")}, "1,5,0x00ff,2,4",
		},
		"keyless": {"(line TEXT, n INT DEFAULT 7)", map[string]*string{}, map[string]*string{"line": new("a\n"), "n": nil}, "a\n,NULL"},
		"pair":    {"(a CHAR(1), b INT, PRIMARY KEY (a, b))", map[string]*string{"a": new("A"), "b": new("1")}, map[string]*string{"b": new("2")}, "A,2"},
		"spread":  {"(id INT PRIMARY KEY, f FLOAT) PARTITION BY KEY () PARTITIONS 2", map[string]*string{"id": new("1")}, map[string]*string{"f": new("0.1")}, "1,0.1"},
	} {
		sqlrun.Must(t, db, "CREATE TABLE "+table+" "+c.definition)
		id := ask[editReport](t, s, "edit", editRequest{Table: table, Values: c.added, Commit: true}).ID
		in := editRequest{Table: table, ID: id, Version: ask[rowDetail](t, s, "row", rowRequest{table, id}).Version, Values: c.edit}
		before := tabletest.Dump(t, db)
		preview := ask[editReport](t, s, "edit", in)
		same(t, reflect.DeepEqual(tabletest.Dump(t, db), before), "true")

		in.Commit = true
		id = ask[editReport](t, s, "edit", in).ID
		after, differing := tabletest.Dump(t, db), map[string]bool{}
		for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			if !reflect.DeepEqual(before[key], after[key]) && !strings.Contains(key, "##log") && !strings.Contains(key, "##clock") {
				differing[key] = true
			}
		}
		listed := map[string]bool{}
		for _, k := range preview.Keys {
			listed[must(unescape(k.Key))] = true
		}
		same(t, listed, fmt.Sprint(differing))

		row := ask[rowDetail](t, s, "row", rowRequest{table, id})
		same(t, cellsText(row.Cells), c.want)
		refuses(t, s, "edit", editRequest{Table: table, ID: id, Version: in.Version, Delete: true, Commit: true}, "has changed")
		ask[editReport](t, s, "edit", editRequest{Table: table, ID: id, Version: row.Version, Delete: true, Commit: true})
		same(t, sqlrun.Must(t, db, "SELECT COUNT(*) FROM "+table), "0")
	}
	refuses(t, s, "edit", editRequest{Table: "cells", Values: map[string]*string{"id": new("1"), "raw": new("abc")}}, "hexadecimal")
	refuses(t, s, "edit", editRequest{Table: "cells", Values: map[string]*string{"id": new("1x")}}, "1x")
	for _, route := range []string{"edit", "job-action"} {
		refuses(t, newSite(db, false, generous), route, editRequest{Table: "keyless", Commit: true}, "--write")
	}
	refuses(t, s, "download", downloadRequest{SQL: "DELETE FROM cells RETURNING id", Format: "csv"}, "does not run a statement that writes")
}

func TestAnEditTakesTimestampsInUTCAndDefaultsInTheZoneOfSessions(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t)+"?time_zone=Europe/Oslo")
	s := newSite(db, true, generous)
	sqlrun.Must(t, db, "CREATE TABLE t (paid TIMESTAMP PRIMARY KEY, made DATETIME DEFAULT NOW(), n INT)")
	paidAt := func(text string) editRequest {
		return editRequest{Table: "t", Values: map[string]*string{"paid": &text}, Commit: true}
	}
	id := ask[editReport](t, s, "edit", paidAt("2026-01-01 10:00:00")).ID
	row := ask[rowDetail](t, s, "row", rowRequest{"t", id})
	same(t, row.Cells[0].Text, "2026-01-01 10:00:00")
	ask[editReport](t, s, "edit", editRequest{Table: "t", ID: id, Version: row.Version, Values: map[string]*string{"n": new("1")}, Commit: true})
	same(t, sqlrun.Must(t, db, "SELECT paid, made > NOW() - INTERVAL 30 MINUTE, n FROM t"), "2026-01-01 11:00:00,1,1")
	refuses(t, s, "edit", paidAt("2026-10-25 01:30:00"), "twice")
}
