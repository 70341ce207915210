package transfer_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// samples are published dumps, which are not part of the repository.
var samples = map[string][]string{
	"chinook dump":     {"chinook/mariadb-dump.sql.gz"},
	"chinook script":   {"chinook/Chinook_MySql_AutoIncrementPKs.sql.gz"},
	"chinook postgres": {"chinook/Chinook_PostgreSql.sql.gz"},
	"sakila":           {"sakila/sakila-mv-schema.sql.gz", "sakila/sakila-mv-data.sql.gz"},
	"sakila postgres":  {"sakila/postgres/postgres-sakila-schema.sql.gz", "sakila/postgres/postgres-sakila-insert-data-using-copy.sql.gz"},
}

func sample(t *testing.T, name string) (paths []string) {
	for _, path := range samples[name] {
		paths = append(paths, servertest.Shared(t, "data/"+path))
	}
	return paths
}

// unaudited suits large tables, whose audit would read each key by itself. It has
// its own server, since every audit scans the shared one.
func unaudited(t *testing.T) *fixture {
	return &fixture{t, tabletest.Connect(t, servertest.StartRedis(t).URL, ""), t.TempDir()}
}

func TestSampleCounts(t *testing.T) {
	for name := range samples {
		t.Run(name, func(t *testing.T) {
			f, paths := unaudited(t), sample(t, name)
			var recorded map[string]int
			check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(filepath.Dir(paths[0]), "counts.json"))), &recorded))
			said := remarks(f.load(transfer.Options{}, paths...))
			fold := func(counts map[string]int) map[string]int {
				folded := map[string]int{}
				for table, count := range counts {
					if count > 0 {
						folded[strings.ToLower(strings.ReplaceAll(table, "_", ""))] = count
					}
				}
				return folded
			}
			switch name {
			case "sakila":
				delete(recorded, "film_text")
				equal(t, strings.Count(f.export("actor_info", "film_list", "sales_by_store"), " VIEW `"), 3)
				contains(t, said, "film_text is empty", "ins_film", "rewards_report")
				contains(t, f.export("film_text"), "FULLTEXT")
			case "sakila postgres":
				contains(t, said, "inherited tables", "payment_p2007_06", "film_fulltext_idx")
			}
			equal(t, fold(f.counts()), fold(recorded))
		})
	}
}

func TestCSVSpectrum(t *testing.T) {
	dir := servertest.Shared(t, "data/csv-spectrum")
	paths := must(filepath.Glob(filepath.Join(dir, "csvs", "*.csv")))
	equal(t, len(paths), 11)
	f := newFixture(t)
	f.load(transfer.Options{}, paths...)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		var got, want []map[string]string
		check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "json", name+".json"))), &want))
		for _, row := range tabletest.Rows(t, f.db, name) {
			got = append(got, map[string]string{})
			for i, column := range f.table(name).Def.Columns {
				got[len(got)-1][column.Name] = row[i].String()
			}
		}
		equal(t, got, want)
	}
}
