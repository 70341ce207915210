package acceptance_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
)

func eachLayout(t *testing.T, test func(d database, user string)) {
	for _, layout := range []string{"hash", "json", "columns"} {
		t.Run(layout, func(t *testing.T) {
			withExample(t, "layouts.sql", func(d database) { test(d, "user_"+layout) })
		})
	}
}

func TestLayoutKeys(t *testing.T) {
	withExample(t, "layouts.sql", func(d database) {
		d.wantReply("HMGET user_hash:3 username name surname", "user3 name3 (nil)")
		d.wantReply("MGET user_columns:3:username user_columns:3:name user_columns:3:surname", "user3 name3 (nil)")
		d.wantReply("GET user_json:3", `{"id":3,"username":"user3","password":"digest3","name":"name3"}`)
	})
}

func TestReadingUsers(t *testing.T) {
	eachLayout(t, func(d database, user string) {
		d.wantRows("SELECT * FROM "+user+" WHERE id = 3", "3,user3,digest3,name3,NULL")
		d.wantRows("SELECT * FROM "+user+" WHERE username = 'user1'", "1,user1,digest1,name1,surname1")
		d.wantRows("SELECT surname, name FROM "+user+" WHERE id = 2", "surname2,name2")
		d.wantRows("SELECT name FROM "+user+" WHERE username = 'user2'", "name2")
		d.wantRows("SELECT COUNT(*) FROM "+user, "3")
		d.wantReply("GET "+user+":username:user2:id", "2")
	})
}

func TestAPageOfTwentyHasTwentyRows(t *testing.T) {
	eachLayout(t, func(d database, user string) {
		d.insert(user+" (username)", 4, 100, func(i int) string { return fmt.Sprintf("'user%d'", i) })
		d.sql("DELETE FROM %s WHERE id %% 3 = 0", user)
		var ids []string
		for id := 1; id <= 100; id++ {
			if id%3 != 0 {
				ids = append(ids, strconv.Itoa(id))
			}
		}
		for _, way := range [][2]string{{"ASC", ">"}, {"DESC", "<"}} {
			for start := 20; start < len(ids); start += 20 {
				want := strings.Join(ids[start:min(start+20, len(ids))], " ")
				d.wantRows(fmt.Sprintf("SELECT id FROM %s ORDER BY id %s LIMIT 20 OFFSET %d", user, way[0], start), want)
				d.wantRows(fmt.Sprintf("SELECT id FROM %s WHERE id %s %s ORDER BY id %s LIMIT 20", user, way[1], ids[start-1], way[0]), want)
			}
			slices.Reverse(ids)
		}
	})
}

func TestDeletingAUserLeavesNoTrace(t *testing.T) {
	eachLayout(t, func(d database, user string) {
		d.sql("DELETE FROM %s WHERE id = 2", user)
		d.wantReply("KEYS "+user+":*2*", "")
		d.wantReply("ZCARD "+user+":##rows", "2")
		d.wantRows("SELECT id FROM "+user+" ORDER BY id", "1 3")
		d.wantRows("SELECT COUNT(*) FROM "+user, "2")
		d.wantRows("INSERT INTO "+user+" (username) VALUES ('user2'); SELECT LAST_INSERT_ID()", "4")
		d.wantRows("SELECT COUNT(*) FROM "+user, "3")
	})
}

func TestRacingInsertsGetDistinctIDs(t *testing.T) {
	eachLayout(t, func(d database, user string) {
		errs := d.race(50, func(i int) string { return fmt.Sprintf("INSERT INTO %s (username) VALUES ('racer%d')", user, i) })
		if err := errors.Join(errs...); err != nil {
			d.Fatal(err)
		}
		d.wantRows("SELECT COUNT(DISTINCT id), COUNT(DISTINCT username), MAX(id) FROM "+user, "53,53,53")
	})
}

func TestDuplicateUsernameIsNotStored(t *testing.T) {
	eachLayout(t, func(d database, user string) {
		d.wantSameKeys(func() {
			d.wantError("INSERT INTO "+user+" (username) VALUES ('fresh'), ('USER1')", fault.ErrDuplicate)
			d.wantError("UPDATE "+user+" SET username = 'user1' WHERE id = 2", fault.ErrDuplicate)
		})
		errs := d.race(50, func(int) string { return "INSERT INTO " + user + " (username) VALUES ('wanted')" })
		if rest := slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, fault.ErrDuplicate) }); len(rest) != 1 || rest[0] != nil {
			d.Errorf("besides duplicates: %v", rest)
		}
		d.wantRows("SELECT username FROM "+user+" ORDER BY id", "user1 user2 user3 wanted")
	})
}

func TestRenameFreesTheOldName(t *testing.T) {
	eachLayout(t, func(d database, user string) {
		d.sql("UPDATE %s SET username = 'renamed' WHERE username = 'user1'", user)
		d.wantReply("MGET "+user+":username:user1:id "+user+":username:renamed:id", "(nil) 1")
		d.sql("INSERT INTO %s (username) VALUES ('user1')", user)
		d.wantRows("SELECT id FROM "+user+" WHERE username = 'user1'", "4")
	})
}

func TestOddUsernamesHitNoOtherKey(t *testing.T) {
	names := []string{"1", "a:b", "a%3Ab", "a", "1:name", "user1:id", "", "%N", "##rows", "{x}", "*", "a,b"}
	eachLayout(t, func(d database, user string) {
		d.insert(user+" (username)", 0, len(names)-1, func(i int) string { return "'" + names[i] + "'" })
		for i, name := range names {
			d.wantRows("SELECT id, username FROM "+user+" WHERE username = '"+name+"'", fmt.Sprintf("%d,%s", i+4, name))
		}
		d.wantReply("MGET "+user+":username:1:id "+user+":username:a%3Ab:id", "4 5")
		d.wantRows("SELECT * FROM "+user+" WHERE id = 1", "1,user1,digest1,name1,surname1")
	})
}
