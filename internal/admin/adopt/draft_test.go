package adopt_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/draft"
	"github.com/relkey/relkey/internal/admin/keyspace"
)

func (s site) draft() string {
	s.Helper()
	v, err := s.db.Catalog().Refresh(s.Context())
	if err != nil {
		s.Fatal(err)
	}
	drafted, err := draft.Run(s.Context(), v, "", keyspace.Filter{})
	if err != nil {
		s.Fatal(err)
	}
	s.Log(drafted)
	return drafted.String()
}

// These are the keyspaces of docs/maintenance.md. Each draft is adopted as it is, and then kept up.
func TestDraftsAreAdoptedAsTheyAre(t *testing.T) {
	for name, c := range map[string]struct{ keys, report, sql, rows, read, want string }{
		"a string for each column": {
			keys: `MSET login:1:name fk login:2:name Zhao:K login:3:name li login:1:login_times 5 login:2:login_times 1 login:3:login_times 2
				login:1:last_login 2013-09-26 login:2:last_login 2013-09-25~10:00:00 login:fk:id 1 login:Zhao:K:id 2 login:li:id 3;
				ZADD login:login_times 5 1 1 2 2 3; LPUSH login:recent 1 2`,
			report: "login:recent",
			sql:    "INSERT INTO login (id, name, login_times) VALUES (4, 'New', 9); SELECT name FROM login ORDER BY login_times", rows: "Zhao:K li fk New",
			read: "GET login:New:id; GET login:4:name; ZSCORE login:login_times 4", want: "4; New; 9",
		},
		"tags as sets": {
			keys: "MSET book:book_id:1:name Ruby book:book_id:2:name Rails; SADD tag:ruby 1 2; SADD tag:web 2",
			sql:  "INSERT INTO tag VALUES ('web', 1); SELECT owner, name FROM tag JOIN book ON id = member ORDER BY 1, 2",
			rows: "ruby,Rails ruby,Ruby web,Rails web,Ruby", read: "SMEMBERS tag:web", want: "1 2",
		},
		"tags under named keys": {
			keys: "MSET book:book_id:1:name Ruby book:book_id:2:name Rails; SADD tag:tag_name:ruby:book_id 1 2; SADD tag:tag_name:web:book_id 2",
			sql:  "INSERT INTO tag VALUES ('go', 1); SELECT COUNT(*) FROM tag", rows: "4", read: "SMEMBERS tag:tag_name:go:book_id", want: "1",
		},
		"hashes": {
			keys: `HSET user:1:hset username ann@example.com; HSET user:2:hset id 2 username Bo@example.com;
				MSET user:id 2 user:ann@example.com:id 1 user:Bo@example.com:id 2; ZADD user:zset 1 user:1:hset 2 user:2:hset`,
			sql: "INSERT INTO user (username) VALUES ('cy'); SELECT MAX(id) FROM user", rows: "3",
			read: "GET user:id; GET user:cy:id; ZSCORE user:zset user:3:hset", want: "3; 3; 3",
		},
		"JSON": {
			keys: `MSET users:1 {"username":"ann","tags":["a"],"zip":"12","vip":true,"paid":1.5} users:2 {"id":2,"username":"bo","paid":20}
				user:id 2 user:ann:id 1 user:bo:id 2; ZADD user:zset 1 users:1 2 users:2`,
			sql: "INSERT INTO users (username, vip, zip) VALUES ('cy', 0, 7); SELECT SUM(paid), SUM(vip) FROM users", rows: "21.5,1",
			read: "GET users:3; GET user:cy:id; ZSCORE user:zset users:3", want: `{"id":3,"username":"cy","vip":false,"zip":"7"}; 3; 3`,
		},
		"a lookup hash, all ids and a sorted set for each owner": {
			keys: `HSET user:1 name ann admin True; HSET user:2 name bo admin False; HSET users ann 1 bo 2; SADD user_ids 1 2; SADD user_admins 1 2;
				MSET next_user_id 2 next_post_id 8; HSET post:7 author 1 at 1700000000; HSET post:8 author 2 at 1700000060;
				ZADD posts:1 1700000000 7; ZADD posts:2 1700000060 8; ZADD followers:1 50 2; ZADD following:2 50 1`,
			sql: `INSERT INTO user (name, admin) VALUES ('cy', TRUE); INSERT INTO post (author, at) VALUES (3, 5);
				INSERT INTO followers VALUES (1, 3, 60); SELECT name FROM followers JOIN user ON id = member ORDER BY score`, rows: "bo cy",
			read: "HGET users cy; HGET user:3 admin; SMEMBERS user_ids; SMEMBERS user_admins; ZSCORE posts:3 9; ZSCORE following:3 1",
			want: "3; True; 1 2 3; 1 2; 5; 60",
		},
		"sessions": {
			keys: "HSET session:aB user 1; HSET session:c9 user 2; EXPIRE session:aB 1800; EXPIRE session:c9 900; SETEX token:x 600 ann",
			sql:  "INSERT INTO session VALUES ('d', 3); INSERT INTO token VALUES ('y', 'bo'); SELECT * FROM token ORDER BY id", rows: "x,ann y,bo",
			read: "PERSIST session:d; PERSIST token:y; GET token:y", want: "1; 1; bo",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSites(t, c.keys, func(s site) {
				s.adopt(s.draft(), c.report)
				s.sql(c.sql, c.rows)
				s.clean()
				if again := s.draft(); strings.Contains(again, "CREATE") {
					s.Errorf("keys that are a table's are drafted again:\n%s", again)
				}
				s.equal(s.do(c.read), c.want)
			})
		})
	}
}
