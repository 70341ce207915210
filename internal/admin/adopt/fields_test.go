package adopt_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/base/fault"
)

func TestObjectsOfOtherPrograms(t *testing.T) {
	onSites(t, `SET u:1 {"id":~1,~"tags":~["a"]~,~"active":~true,~"n":~"5",~"level":~1}`, func(s site) {
		s.adopt("CREATE TABLE u (id INT PRIMARY KEY, tags JSON, active BOOL, n INT, level BOOL) COMMENT='relkey: layout=json'", "")
		s.sql(`SELECT tags, tags = '["a"]', active FROM u`, `["a"],1,1`)
		s.sql("UPDATE u SET active = NOT active, n = n + 1, level = 0 WHERE id = 1", "")
		s.equal(s.do("GET u:1"), `{"id": 1,"tags": ["a"] ,"active":false,"n":"6","level":0}`)
		s.sql(`BEGIN; UPDATE u SET tags = JSON_ARRAY_APPEND(tags, '$', 'b'), active = 1; COMMIT; SELECT tags, active FROM u`, `["a", "b"],1`)
		s.sql("INSERT INTO u (id, tags, active) VALUES (2, ' [] ', TRUE)", "")
		s.equal(s.do("GET u:2"), `{"id":2,"tags":[],"active":true}`)
		s.clean()
	})
}

func TestFieldsAndColumnsThatDoNotMeet(t *testing.T) {
	for layout, commands := range map[string]string{
		"hash": "HSET u:1 id 1 email a age 3; HSET u:2 id 2 email b",
		"json": `SET u:1 {"email":"a","age":3}; SET u:2 {"email":"b"}`,
	} {
		with := func(column string) string {
			return "CREATE TABLE u (id INT PRIMARY KEY, " + column + " TEXT) COMMENT='relkey: layout=" + layout + "'"
		}
		onSites(t, commands, func(s site) {
			for _, typo := range []string{"emial", "E_Mail", "emails", "emil", "emeil"} {
				report, err := s.try(with(typo), adopt.Options{})
				if report != "!misspelled column" || !errors.Is(err, fault.ErrDamaged) {
					s.Errorf("%s: got %q, %v", typo, report, err)
				}
			}
			tables, err := adopt.Run(s.Context(), s.db.Catalog(), s.schema(with("phone")), adopt.Options{})
			s.equal(fmt.Sprint(tables[0].Empty, tables[0].Fields, err), "[phone] map[age:1 email:2] <nil>")
		})
	}
}
