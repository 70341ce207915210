package adopt_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
)

func TestADumpThatReplacesATableKeepsItsWords(t *testing.T) {
	onSites(t, "HSET u:1 a True b False", func(s site) {
		s.adopt("CREATE TABLE u (id INT PRIMARY KEY, a BOOL, b BOOL)", "")
		dump := "DROP TABLE IF EXISTS u; CREATE TABLE u (id INT PRIMARY KEY, a BOOL, b INT); INSERT INTO u VALUES (2, 0, 1);"
		if _, err := transfer.Import(s.Context(), s.db, []string{"-"}, transfer.Options{Stdin: strings.NewReader(dump)}); err != nil {
			s.Fatal(err)
		}
		s.equal(s.do("HMGET u:2 a b"), "False 1")
		s.clean()
	})
}
