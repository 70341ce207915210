package keyspace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// With rows that are all alike, any sample gives the tally. A sum over shared keys
// does too if they are equally full.
func TestEstimateAgreesWithTheTally(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	var rows []string
	for id := 1000; id < 1600; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 'n%[1]d', %d, 1, %[1]d)", id, 100+id%100))
	}
	sqlrun.Must(t, db, `CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, name CHAR(5) UNIQUE, shop INT, sold INT, price INT,
		KEY (shop) USING HASH, KEY (sold) COMMENT 'relkey: kind=bitmap', KEY (price));
		CREATE TABLE nothing (id INT PRIMARY KEY); CREATE TABLE spread (id INT PRIMARY KEY) PARTITION BY KEY () PARTITIONS 3;
		INSERT INTO spread VALUES (1); INSERT INTO spread VALUES (2); INSERT INTO spread VALUES (3);
		INSERT INTO item VALUES `+strings.Join(rows, ","))
	v, err := db.Catalog().Refresh(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	tally, err := keyspace.Tally(t.Context(), v, db.Space(), v.Tables())
	if err != nil {
		t.Fatal(err)
	}
	for i, table := range v.Tables() {
		got, err := keyspace.Estimate(t.Context(), v, table)
		if err != nil || got.Rows != tally[i].Rows || len(got.Parts) != len(tally[i].Parts) {
			t.Fatal(got, err)
		}
		for j, want := range tally[i].Parts {
			// The server's own figure for a large key comes from a sample.
			if p := got.Parts[j]; p.Keys != want.Keys || p.Bytes < want.Bytes*3/4 || p.Bytes > want.Bytes*4/3 {
				t.Errorf("%s, %s: got %+v, want %+v", table.Name(), want.What, p.Totals, want.Totals)
			}
		}
	}
}
