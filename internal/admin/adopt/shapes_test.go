package adopt_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func (s site) refuses(sql, message string) {
	s.Helper()
	if _, err := sqlrun.Try(s.Context(), frontend.NewEngine(s.db), sql); err == nil || !strings.Contains(err.Error(), message) {
		s.Fatalf("%s: got %v, want %q", sql, err, message)
	}
}

func TestLookupHashAndSetOfAllIDs(t *testing.T) {
	onSites(t, `HSET user:1 name Ann:A; HSET user:2 name bo; HSET user:3 name cy; SET next_user_id 3;
		HSET users Ann:A 1 bo 2 gone 9; SADD user_ids 1 2 8; SADD user_keys user:1 user:2 user:3`, func(s site) {
		s.adopt(`CREATE TABLE user (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(40), UNIQUE (name) COMMENT 'relkey: hash=users',
			KEY (id) COMMENT 'relkey: set=user_ids', KEY (id) COMMENT 'relkey: set=user_keys member=user:<id>') COMMENT='relkey: seq=next_user_id'`,
			"dangling entry, dangling entry")
		const state = "HMGET users Ann:A bo cy gone Bo di; SMEMBERS user_ids; SMEMBERS user_keys"
		s.equal(s.do(state), "1 2 3 <nil> <nil> <nil>; 1 2 3; user:1 user:2 user:3")
		s.sql("INSERT INTO user (name) VALUES ('di'), (NULL); UPDATE user SET name = 'Bo' WHERE name = 'bo'; DELETE FROM user WHERE id = 3", "")
		const written = "1 <nil> <nil> <nil> 2 4; 1 2 4 5; user:1 user:2 user:4 user:5"
		s.equal(s.do(state), written)
		s.refuses("INSERT INTO user (name) VALUES ('cy'), ('di')", "uplicate")
		s.refuses("UPDATE user SET name = 'di' WHERE id = 1", "uplicate")
		s.equal(s.do(state), written)
		s.sql("ALTER TABLE user MODIFY id SMALLINT AUTO_INCREMENT; SELECT id FROM user WHERE name = 'di'", "4")
		s.equal(s.do(state), written)
		s.clean()
		s.sql("DROP TABLE user", "")
		s.equal(s.do("EXISTS users user_ids user_keys"), "0")
	})
}

func TestSortedSetForEachOwner(t *testing.T) {
	onSites(t, `ZADD followers:1 1700000000 2 1700000060 3; ZADD following:2 1700000000 1; ZADD following:4 1700000120 2;
		HSET post:7 author 1 at 5; HSET post:8 author 1 at 6; ZADD posts:1 5 7 4 99`, func(s site) {
		s.adopt(`CREATE TABLE follow (user INT, follower INT, since DATETIME NOT NULL, PRIMARY KEY (user, follower),
				KEY (user, since) COMMENT 'relkey: zset=followers:<user>', KEY (follower, since) COMMENT 'relkey: zset=following:<follower>');
			CREATE TABLE post (id INT PRIMARY KEY, author INT, at BIGINT, KEY by_author (author, at) COMMENT 'relkey: zset=posts:<author>')`,
			"dangling entry")
		s.sql("SELECT user, follower, TIME(since) FROM follow ORDER BY since", "1,2,22:13:20 1,3,22:14:20 2,4,22:15:20")
		s.sql(`INSERT INTO follow VALUES (1, 4, '2023-11-14 22:13:21'); DELETE FROM follow WHERE follower = 2;
			UPDATE post SET author = 2, at = 9 WHERE id = 7; INSERT INTO post VALUES (9, 1, NULL), (10, 1, 1)`, "")
		s.equal(s.do("ZRANGE followers:1 0 -1; ZRANGE following:4 0 -1; EXISTS following:2; ZRANGE following:3 0 -1; ZRANGE posts:1 0 -1; ZSCORE posts:2 7"),
			"4 3; 1 2; 0; 1; 10 8; 9")
		s.refuses("UPDATE post SET at = 9007199254740993 WHERE id = 8", "exact score")
		s.clean()

		s.do("ZADD posts:1 3 8 1 77")
		_, err := verify.Tables(s.Context(), s.db.Catalog(), nil, verify.Options{Repair: true})
		s.equal(s.do("ZRANGE posts:1 0 -1; ZSCORE posts:1 8"), "10 8; 6")
		if err != nil {
			s.Fatal(err)
		}
		s.sql("ALTER TABLE post DROP KEY by_author; ALTER TABLE post ADD KEY (author, at) COMMENT 'relkey: zset=by:<author>'", "")
		s.equal(s.do("EXISTS posts:1 posts:2; ZRANGE by:1 0 -1"), "0; 10 8")
		s.do("DEL post:8")
		s.sql("DROP TABLE post, follow", "")
		s.equal(s.do("EXISTS by:1 by:2 followers:1 following:4"), "0")
	})
}

func TestMembersThatNoRowCanHoldAreObstacles(t *testing.T) {
	onSites(t, "ZADD followers:1 1.5 2 1 ann 1 3", func(s site) {
		report, _ := s.try(`CREATE TABLE follow (user INT, follower INT, since INT, PRIMARY KEY (user, follower),
			KEY (user, since) COMMENT 'relkey: zset=followers:<user>')`, adopt.Options{})
		s.equal(report, "!bad value, !bad value")
		s.equal(s.do("DBSIZE; ZCARD followers:1"), "1; 3")
	})
}

func TestWordsAndEmptyTextsInNumbers(t *testing.T) {
	onSites(t, `HSET u:1 on True n 5; HSET u:2 on False; HSET u:3 on true n 7; HSET u:4 on True; SET j:1 {"n":"","x":1}`, func(s site) {
		s.do("EVAL redis.call('HSET','u:2','n','')~redis.call('HSET','u:4','n','')~return~1 0")
		const tables = "CREATE TABLE u (id INT PRIMARY KEY, `on` BOOL, n INT, KEY (`on`), UNIQUE (n));" +
			"CREATE TABLE j (id INT PRIMARY KEY, n INT, x INT) COMMENT 'relkey: layout=json'"
		s.adopt(tables, "")
		s.sql("SELECT id, n FROM u WHERE `on` ORDER BY id", "1,5 3,7 4,NULL")
		s.sql("SELECT `on`, n FROM u WHERE id = 2", "0,NULL")
		s.sql("UPDATE u SET `on` = 0, n = NULL WHERE id = 1; UPDATE u SET n = n + 1 WHERE id IN (2, 3); INSERT INTO u VALUES (5, TRUE, NULL)", "")
		s.sql("BEGIN; UPDATE u SET `on` = NOT `on` WHERE n IS NULL AND id = 2; COMMIT; UPDATE j SET x = 2; SELECT n FROM j", "NULL")
		s.equal(s.do("HMGET u:1 on n; HEXISTS u:1 n; HGET u:2 on; HMGET u:3 on n; HGET u:5 on; HEXISTS u:5 n; GET j:1"),
			`False ; 1; True; true 8; True; 1; {"n":"","x":2,"id":1}`)
		s.clean()
		s.adopt(tables, "")
	})
}

func TestStringsInNumberMembers(t *testing.T) {
	onSites(t, `MSET j:1 {"up":"True","n":"5","m":1,"ok":true} j:2 {"up":"true","n":"","m":"","ok":"false"};
		MSET j:3 {"up":"False","n":"7","m":"3","ok":false} j:4 {"up":"","m":4}`, func(s site) {
		const table = "CREATE TABLE j (id INT PRIMARY KEY, up BOOL, n INT, m INT, ok BOOL, KEY (up), UNIQUE (n)) COMMENT 'relkey: layout=json'"
		s.adopt(table, "")
		s.sql("SELECT * FROM j ORDER BY id", "1,1,5,1,1 2,1,NULL,NULL,0 3,0,7,3,0 4,NULL,NULL,4,NULL")
		s.sql("SELECT id FROM j WHERE up = 1 ORDER BY id", "1 2")
		s.sql(`UPDATE j SET up = NOT up, n = n + 1, m = NULL, ok = NOT ok WHERE id = 1; UPDATE j SET n = 9, m = 2, ok = 1 WHERE id = 2;
			BEGIN; UPDATE j SET n = NULL, m = m + 1 WHERE n = 7; UPDATE j SET up = 1, ok = 1 WHERE up IS NULL; COMMIT;
			INSERT INTO j VALUES (5, 0, 1, 1, 1), (6, NULL, NULL, NULL, NULL)`, "")
		const written = `{"up":"False","n":"6","m":"","ok":false,"id":1}; {"up":"true","n":"9","m":2,"ok":"true","id":2}; ` +
			`{"up":"False","n":"","m":"4","ok":false,"id":3}; {"up":"True","m":4,"n":"","id":4,"ok":true}; ` +
			`{"up":"False","n":"1","id":5,"m":1,"ok":true}; {"up":"","n":"","m":"","id":6}`
		const state = "GET j:1; GET j:2; GET j:3; GET j:4; GET j:5; GET j:6"
		s.equal(s.do(state), written)
		s.refuses("UPDATE j SET up = NOT up, n = 50", "uplicate")
		s.equal(s.do(state), written)
		s.clean()
		s.adopt(table, "")
	})
}

func TestSessionsWithARedisTTL(t *testing.T) {
	for name, shape := range map[string]struct{ layout, keys string }{
		"hash":   {"hash", "HSET session:aB user 1; HSET session:c user 2; HSET session:d user 3"},
		"json":   {"json", `MSET session:aB {"user":1} session:c {"user":2} session:d {"user":3}`},
		"string": {"columns", "MSET session:aB 1 session:c 2 session:d 3"},
	} {
		t.Run(name, func(t *testing.T) {
			onSites(t, shape.keys+"; EXPIRE session:aB 5000; EXPIRE session:c 5000", func(s site) {
				s.adopt(`CREATE TABLE session (token VARCHAR(64) PRIMARY KEY, user INT NOT NULL, KEY (user) USING HASH)
					COMMENT='relkey: ttl=1h row=session:<token:raw> layout=`+shape.layout+`'`, "")
				s.sql("INSERT INTO session VALUES ('e', 4); UPDATE session SET user = 5 WHERE token = 'aB'; SELECT * FROM session ORDER BY token",
					"aB,5 c,2 d,3 e,4")
				for key, want := range map[string]int{"session:aB": 5000, "session:d": -1, "session:e": 3600} {
					if left, _ := strconv.Atoi(s.do("TTL " + key)); left > want || left < want-600 || left < 0 && want > 0 {
						s.Fatalf("%s has %d seconds left, want %d", key, left, want)
					}
				}
				s.clean()

				// Redis removes the key, and no sweep has run yet.
				s.do("ZADD session:##expiry " + strconv.FormatInt(time.Now().UnixMilli()-1, 10) + " aB; DEL session:aB")
				s.clean()
				s.sql("SELECT user FROM session WHERE token = 'aB' OR user = 5", "")
				s.sql("SELECT COUNT(*) FROM session", "3")
				if err := s.db.Catalog().Sweep(s.Context()); err != nil {
					s.Fatal(err)
				}
				s.equal(s.do("EXISTS session:user:5:token; HLEN session:##copies"), "0; 2")
				s.clean()

				s.do("DEL session:c")
				s.refuses("SELECT user FROM session WHERE token = 'c'", "gone")
			})
		})
	}
}

func TestMirrorsAreDeclaredRightly(t *testing.T) {
	onSites(t, "ZADD theirs:1 1 1; HSET mine a 1", func(s site) {
		for key, message := range map[string]string{
			"KEY (name) COMMENT 'relkey: hash=h'":              "UNIQUE key of one column",
			"KEY (n, name) COMMENT 'relkey: zset=z:<n>'":       "the score",
			"KEY (name, n) COMMENT 'relkey: zset=z'":           "must hold exactly <name>",
			"KEY (n) COMMENT 'relkey: set=a zset=b'":           "one of",
			"KEY (n, id) COMMENT 'relkey: zset=theirs:<n>'":    "relkey adopt",
			"UNIQUE (name) COMMENT 'relkey: hash=mine'":        "relkey adopt",
			"UNIQUE (name(3)) COMMENT 'relkey: hash=prefixes'": "whole columns",
		} {
			s.refuses("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), n INT, "+key+")", message)
		}
		s.sql(`CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), n INT, KEY k (name, n) COMMENT 'relkey: zset=z:<name>');
			INSERT INTO t VALUES (1, 'A', 2); ALTER TABLE t RENAME COLUMN name TO title; UPDATE t SET n = n + 1`, "")
		s.equal(s.do("ZSCORE z:a 1"), "3")
		if shown := sqlrun.Must(s, s.db, "SHOW CREATE TABLE t"); !strings.Contains(shown, "relkey: zset=z:<title>") {
			s.Fatal(shown)
		}
		s.sql("ALTER TABLE t DROP title", "")
		s.equal(s.do("EXISTS z:a"), "0")
		s.clean()
	})
}

func TestConventionsOutlastChangesOfTheTable(t *testing.T) {
	onSites(t, "HSET s:a on True n 1; HSET s:b on False n 2; EXPIRE s:a 5000; EXPIRE s:b 5000; HSET by_n 1 a 2 b", func(s site) {
		s.adopt("CREATE TABLE s (id VARCHAR(9) PRIMARY KEY, `on` BOOL, n INT, UNIQUE (n) COMMENT 'relkey: hash=by_n')"+
			" COMMENT='relkey: ttl=rows row=s:<id:raw>'", "")
		for _, change := range []string{
			"ALTER TABLE s ADD first INT DEFAULT 7 FIRST", "ALTER TABLE s MODIFY n SMALLINT", "ALTER TABLE s DROP first",
			"UPDATE s SET id = 'c' WHERE id = 'a'; UPDATE s SET id = 'a' WHERE id = 'c'",
		} {
			s.sql(change+"; SELECT id, `on` FROM s ORDER BY n", "a,1 b,0")
			s.equal(s.do("HGET s:a on; HGET by_n 1; HLEN s:##copies"), "True; a; 2")
			if left, _ := strconv.Atoi(s.do("TTL s:a")); left < 4000 {
				s.Fatalf("after %s, the key has %d seconds left", change, left)
			}
			s.clean()
		}
		s.refuses("UPDATE s SET `on` = NOT `on`, n = 5", "uplicate")
		s.equal(s.do("HMGET s:a on n; HMGET by_n 1 2 5"), "True 1; a b <nil>")
		s.sql("DROP TABLE s", "")
		s.equal(s.do("EXISTS s:a s:b by_n s:##copies s:##expiry"), "0")
	})
}
