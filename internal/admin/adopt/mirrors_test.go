package adopt_test

import "testing"

func TestMirrorsFollowCascadesReplaceAndTruncate(t *testing.T) {
	onSites(t, `HSET team:1 id 1; HSET team:2 id 2; HSET user:1 name a team 1 at 5; HSET user:2 name b team 2 at 6;
		HSET users a 1 b 2; SADD user_ids 1 2; ZADD of:1 5 1; ZADD of:2 6 2`, func(s site) {
		s.adopt(`CREATE TABLE team (id INT PRIMARY KEY);
			CREATE TABLE user (id INT PRIMARY KEY, name VARCHAR(9), team INT, at INT, UNIQUE (name) COMMENT 'relkey: hash=users',
				KEY (id) COMMENT 'relkey: set=user_ids', KEY (team, at) COMMENT 'relkey: zset=of:<team>',
				FOREIGN KEY (team) REFERENCES team (id) ON DELETE CASCADE ON UPDATE CASCADE)`, "")
		const state = "HMGET users a b; SMEMBERS user_ids; ZRANGE of:3 0 -1; EXISTS of:1 of:2"
		s.sql("UPDATE team SET id = 3 WHERE id = 1; DELETE FROM team WHERE id = 2", "")
		s.equal(s.do(state), "1 <nil>; 1; 1; 0")
		s.sql("REPLACE INTO user VALUES (7, 'a', 3, 1)", "")
		s.equal(s.do(state), "7 <nil>; 7; 7; 0")
		s.sql("TRUNCATE user", "")
		s.equal(s.do("EXISTS users user_ids of:3"), "0")
	})
}
