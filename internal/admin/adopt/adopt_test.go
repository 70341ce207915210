package adopt_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// site is a server of somebody who makes keys by hand.
type site struct {
	*testing.T
	db *core.DB
}

// onSites runs a test on Redis and the embedded engine, with no namespace, after
// the commands have been typed in.
func onSites(t *testing.T, commands string, test func(s site)) {
	servertest.Each(t, func(t *testing.T, url string) {
		if url != "mem:" {
			url = servertest.StartRedis(t).URL
		}
		s := site{t, tabletest.Connect(t, url, "")}
		s.do(commands)
		test(s)
	})
}

// do runs commands, parted by semicolons, in whose words ~ is a space. It returns the replies.
func (s site) do(commands string) string {
	s.Helper()
	var replies []string
	for command := range strings.SplitSeq(commands, ";") {
		words := strings.Fields(command)
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "~", " ")
		}
		reply := tabletest.Do(s, s.db, words...)
		if slices.Contains([]string{"SMEMBERS", "SINTER", "SUNION", "SDIFF"}, words[0]) {
			slices.Sort(reply)
		}
		replies = append(replies, strings.Join(reply, " "))
	}
	return strings.Join(replies, "; ")
}

func (s site) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("got %q, want %q", got, want)
	}
}

func (s site) sql(sql, want string) {
	s.Helper()
	s.equal(sqlrun.Must(s, s.db, sql), want)
}

func (s site) schema(sql string) []schema.Definition {
	s.Helper()
	defs, err := frontend.NewEngine(s.db).ReadSchema(s.Context(), strings.NewReader(sql), charset.Charset{}, func(string) {})
	if err != nil {
		s.Fatal(err)
	}
	return defs
}

// try adopts, and returns what was reported: kinds of problem, with ! for an obstacle, and foreign keys.
func (s site) try(sql string, o adopt.Options) (string, error) {
	var report []string
	o.Disagreement = func(p verify.Problem, obstacle bool) error {
		s.Log(p)
		report = append(report, map[bool]string{true: "!"}[obstacle]+p.Kind)
		return nil
	}
	o.Foreign = func(f verify.Foreign) { report = append(report, strings.TrimSpace(f.Key+" "+f.Near)) }
	_, err := adopt.Run(s.Context(), s.db.Catalog(), s.schema(sql), o)
	slices.Sort(report)
	return strings.Join(report, ", "), err
}

// adopt makes a dry run and then a real one, which must leave the rows' and others' keys as they are.
func (s site) adopt(sql, wantReport string) {
	s.Helper()
	before := tabletest.Dump(s, s.db)
	for _, dry := range []bool{true, false} {
		s.equal(before.Diff(tabletest.Dump(s, s.db)), "")
		report, err := s.try(sql, adopt.Options{DryRun: dry})
		if err != nil {
			s.Fatal(err)
		}
		s.equal(report, wantReport)
	}
	v, _ := s.db.Catalog().Refresh(s.Context())
	after, parser := tabletest.Dump(s, s.db), v.Parser()
	for name, key := range before {
		if match, owned := parser.Find(name); !owned && !strings.Contains(name, "##") || owned && match.Row {
			s.equal(fmt.Sprint(after[name]), fmt.Sprint(key))
		}
	}
	s.clean()
}

func (s site) clean() {
	s.Helper()
	if _, err := verify.Tables(s.Context(), s.db.Catalog(), nil, verify.Options{Report: func(p verify.Problem) error { return errors.New(p.String()) }}); err != nil {
		s.Fatal(err)
	}
}

func TestLogins(t *testing.T) {
	onSites(t, `MSET login:1:name fk login:2:name zhangsan login:3:name Zhao:K login:1:login_times 5 login:2:login_times 1 login:3:login_times 2
		login:1:last_login_time 2013-09-26 login:2:last_login_time 2013-09-25~10:00:00 login:3:last_login_time 2013-09-01
		login:fk:id 1 login:Zhao:K:id 3 login:gone:id 9 login:1:avatar x;
		ZADD login:login_times 5 1 7 2 2 3; LPUSH login:last_login_times 1 2`, func(s site) {
		s.adopt(`CREATE TABLE login (user_id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(40) NOT NULL, login_times INT NOT NULL DEFAULT 0,
			last_login_time DATETIME, UNIQUE (name) COMMENT 'relkey: key=login:<name:raw>:id',
			KEY (login_times) COMMENT 'relkey: kind=score key=login:login_times', KEY (last_login_time) COMMENT 'relkey: kind=score'
			) COMMENT='relkey: layout=columns row=login:<user_id>:<column>'`,
			"counter behind, dangling entry, login:1:avatar, login:last_login_times, wrong entry")
		s.sql("SELECT name FROM login ORDER BY login_times DESC", "fk Zhao:K zhangsan")
		s.sql("SELECT user_id FROM login ORDER BY last_login_time LIMIT 2", "3 2")
		s.sql(`UPDATE login SET login_times = login_times + 9, last_login_time = '2013-10-01' WHERE name = 'Zhao:K';
			INSERT INTO login (name) VALUES ('New'); DELETE FROM login WHERE name = 'fk'`, "")
		s.equal(s.do("GET login:New:id; GET login:4:name; GET login:fk:id; GET login:3:login_times; ZREVRANGE login:login_times 0 -1; GET login:1:avatar"),
			"4; New; ; 11; 3 2 4; x")
		s.clean()
	})
}

func TestBooksAndTags(t *testing.T) {
	for _, shape := range []struct{ key, option string }{{"tag:tag_name:%s:book_id", ""}, {"tag:%s", "COMMENT 'relkey: key=tag:<tag_name>'"}} {
		tag := func(name string) string { return fmt.Sprintf(shape.key, name) }
		onSites(t, `MSET book:book_id:1:name Ruby book:book_id:2:name Rails book:book_id:2:author 大卫 book:book_id:3:name Erlang book:count 3;
			SADD `+tag("ruby")+` 1 2; SADD `+tag("web")+` 2; SADD `+tag("erlang")+` 3; SET tag:count 3`, func(s site) {
			s.adopt(`CREATE TABLE book (book_id INT PRIMARY KEY, name VARCHAR(40), author VARCHAR(40)) COMMENT='relkey: layout=columns keys=named';
				CREATE TABLE tag (tag_name VARCHAR(40) NOT NULL, book_id INT NOT NULL, KEY (tag_name) `+shape.option+`, KEY (book_id));
				ALTER TABLE tag ADD FOREIGN KEY (book_id) REFERENCES book (book_id) ON DELETE CASCADE`, "book:count, tag:count")
			s.sql(`SELECT b.name, b.author FROM tag x, tag y, book b
				WHERE x.tag_name = 'ruby' AND y.tag_name = 'WEB' AND x.book_id = y.book_id AND b.book_id = x.book_id`, "Rails,大卫")
			s.sql("SELECT COUNT(*) FROM tag", "4")
			s.sql("INSERT INTO book VALUES (4, 'Sinatra', NULL); INSERT INTO tag VALUES ('Ruby', 4), ('web', 4); DELETE FROM book WHERE book_id = 2", "")
			s.equal(s.do("SINTER "+tag("ruby")+" "+tag("web")+"; SDIFF "+tag("ruby")+" "+tag("web")+"; GET book:book_id:4:name; GET tag:count"), "4; 1; Sinatra; 3")
			s.clean()
		})
	}
}

func TestUsers(t *testing.T) {
	const columns = `CREATE TABLE user (id INT AUTO_INCREMENT PRIMARY KEY, username VARCHAR(80) NOT NULL, name VARCHAR(40),
		UNIQUE (username) COMMENT 'relkey: key=user:<username:raw>:id', KEY (id) COMMENT 'relkey: kind=score key=user:zset member=%[1]s')
		COMMENT='relkey: layout=%[2]s row=%[1]s seq=user:id'`
	for _, shape := range []struct{ layout, template, rows, read, want string }{
		{"hash", "user:<id>:hset", "HSET user:1:hset username Ann@example.com name Ann age 30; HSET user:2:hset id 2 username bo+x@example.com",
			"HGET user:1:hset name; HGET user:1:hset age; HGET user:6:hset username", "Anna; 30; cy@example.com"},
		{"json", "users:<id>", `SET users:1 {"username":~"Ann@example.com","name":"Ann","age":30.0}; SET users:2 {"id":"2","username":"bo+x@example.com"}`,
			"GET users:1; GET users:6", `{"username": "Ann@example.com","name":"Anna","age":30.0,"id":1}; {"id":6,"username":"cy@example.com"}`},
	} {
		key := func(id string) string { return strings.Replace(shape.template, "<id>", id, 1) }
		onSites(t, shape.rows+"; MSET user:id 5 user:Ann@example.com:id 1 user:bo+x@example.com:id 2; ZADD user:zset 1 "+key("1")+"; RPUSH user:list 1 2", func(s site) {
			s.adopt(fmt.Sprintf(columns, shape.template, shape.layout), "user:list")
			s.sql("SELECT * FROM user WHERE username = 'Ann@example.com'", "1,Ann@example.com,Ann")
			s.sql("INSERT INTO user (username) VALUES ('cy@example.com'); UPDATE user SET name = 'Anna' WHERE id = 1; DELETE FROM user WHERE id = 2", "")
			s.sql("SELECT id FROM user ORDER BY id DESC", "6 1")
			s.equal(s.do(shape.read), shape.want)
			s.equal(s.do("GET user:id; GET user:cy@example.com:id; GET user:bo+x@example.com:id; ZRANGE user:zset 0 -1; LLEN user:list"),
				"6; 6; ; "+key("1")+" "+key("6")+"; 2")
			s.sql("ALTER TABLE user ADD age DECIMAL(3,1); ALTER TABLE user MODIFY name VARCHAR(9); INSERT INTO user (username) VALUES ('di')", "")
			s.equal(s.do("ZRANGE user:zset -1 -1"), key("7"))
			s.clean()
		})
	}
}

func TestObstacles(t *testing.T) {
	const (
		named  = "CREATE TABLE u (id INT PRIMARY KEY, name VARCHAR(9), UNIQUE (name) COMMENT 'relkey: key=u:<name>:id')"
		tagged = "CREATE TABLE u (name VARCHAR(9) NOT NULL, id INT NOT NULL, KEY (name) COMMENT 'relkey: key=u:<name>', KEY (id))"
	)
	with := func(columns string) string { return "CREATE TABLE u (id INT PRIMARY KEY, " + columns + ")" }
	for _, c := range []struct{ name, commands, sql, report string }{
		{"padded indexed number", "HSET u:1 n 007", with("n INT, KEY (n)"), "!misspelled value"},
		{"padded id", "HSET u:007 n 1", with("n INT"), "!misspelled key"},
		{"too many digits", "HSET u:1 n 1.505", with("n DECIMAL(5,2)"), "!bad value"},
		{"out of range", "HSET u:1 n 300", with("n TINYINT"), "!bad value"},
		{"Unix time that reads as a date", "HSET u:1 n 1301011200", with("n DATETIME"), "!bad value"},
		{"ISO time with a zone", "HSET u:1 n 2013-09-26T10:00:00Z", with("n DATETIME"), "!misspelled value"},
		{"time in a date", "HSET u:1 n 2013-09-26~10:00:00", with("n DATE"), "!bad value"},
		{"no value", "HSET u:1 m 1", with("n INT NOT NULL, m INT"), "!bad value"},
		{"row that expires", "HSET u:1 n 1; EXPIRE u:1 1000", with("n INT"), "!expiring key"},
		{"other layout", "SET u:1 {}", with("n INT"), "!wrong type"},
		{"duplicate", "HSET u:1 name ann; HSET u:2 name ANN", named, "!duplicate value"},
		{"upper case in a key", "HSET u:1 name Ann; SET u:Ann:id 1", named, "!misspelled key"},
		{"comma in a key", "HSET u:1 name a,b; SET u:a,b:id 1", named, "!misspelled key"},
		{"index key of another type", "HSET u:1 name ann; SADD u:ann:id 1", named, "!wrong type, u:ann:id"},
		{"upper case in a set's key", "SADD u:PHP 1", tagged, "!misspelled key"},
		{"set member of another type", "SADD u:php 1 x 02", tagged, "!bad value, !bad value"},
		{"case only in the row's key", "HSET u:ann n 1", "CREATE TABLE u (id VARCHAR(9) PRIMARY KEY, n INT)", "!bad value"},
		{"members are key names", "HSET u:1 n 1; ZADD u:z 1 u:1", with("n INT, KEY (n) COMMENT 'relkey: kind=score key=u:z'"), "!wrong entry, dangling entry"},
		{"value only in the index", "HSET u:1 id 1; ZADD u:z 5 1", with("n INT, KEY (n) COMMENT 'relkey: kind=score key=u:z'"), "!wrong entry, wrong entry"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onSites(t, c.commands, func(s site) {
				before := tabletest.Dump(s, s.db)
				report, err := s.try(c.sql, adopt.Options{})
				if s.equal(report, c.report); !errors.Is(err, fault.ErrDamaged) {
					s.Fatalf("got %v", err)
				}
				s.equal(before.Diff(tabletest.Dump(s, s.db)), "")
			})
		})
	}
}

func TestLooseValuesThatWritesCanLiveWith(t *testing.T) {
	onSites(t, "HSET u:1 n 010 price 1.5 at 2013-9-26T08:00 x 1.50; HSET u:2 n 1; SET u:a:b:id 1", func(s site) {
		s.adopt(`CREATE TABLE u (id INT PRIMARY KEY, n INT, price DECIMAL(5,2), at DATETIME, x DOUBLE, name VARCHAR(9),
			KEY (price), KEY (x), UNIQUE (name) COMMENT 'relkey: key=u:<name>:id')`, "u:a:b:id u:<name>:id")
		s.sql("SELECT * FROM u WHERE price = 1.50", "1,10,1.50,2013-09-26 08:00:00,1.5,NULL")
		v, _ := s.db.Catalog().Refresh(s.Context())
		table, _ := v.Table("u")
		for column, texts := range map[int][2]string{1: {"10", "1"}, 2: {"1.5", "1.05"}, 3: {"2013-09-26 08:00", "2013-09-26"}, 4: {"1.5", "15"}} {
			for i, want := range []store.Outcome{store.Unchanged, store.Unmatched} {
				given, _ := table.Columns[column].Type.Coerce(value.Text(texts[i]))
				results, err := v.Writer().Apply(s.Context(), store.Op{Kind: store.Update, Table: table, Key: schema.Row{value.Int(1)}, If: []store.Condition{{Column: column, Value: given}}})
				if err != nil || results[0].Outcome != want {
					s.Errorf("condition %s: got %v, %v", texts[i], results, err)
				}
			}
		}
		s.sql("UPDATE u SET n = n + 1, price = price + 0.25, x = x + 1 WHERE id = 1; UPDATE u SET n = NULL WHERE id = 2; SELECT id, n, price, x FROM u", "1,11,1.75,2.5 2,NULL,NULL,NULL")
		s.clean()
	})
}

func TestLaterIndexOnLooseValues(t *testing.T) {
	const sql = "CREATE TABLE u (id INT PRIMARY KEY, n INT, m INT)"
	for _, first := range []string{"", sql} {
		onSites(t, "HSET u:1 n 007 m 007 other x", func(s site) {
			s.sql(first, "")
			s.adopt(sql, "")
			s.sql("CREATE INDEX n ON u (n); SELECT id FROM u WHERE n = 7", "1")
			s.equal(s.do("HMGET u:1 n m other"), "7 007 x")
			s.clean()
		})
	}
}

func TestReformat(t *testing.T) {
	onSites(t, "HSET u:1 n 007 at 2013-09-26T10:00:00+02:00 other 007", func(s site) {
		if _, err := s.try("CREATE TABLE u (id INT PRIMARY KEY, n INT, at DATETIME, other INT, KEY (n))", adopt.Options{Reformat: true}); err != nil {
			s.Fatal(err)
		}
		s.equal(s.do("HMGET u:1 n at other"), "7 2013-09-26 08:00:00 007")
		s.clean()
	})
}

func TestTableThatWasCreatedFirst(t *testing.T) {
	const sql = "CREATE TABLE u (id INT PRIMARY KEY, n INT, KEY (n))"
	onSites(t, "HSET u:1 n 1", func(s site) {
		s.sql(sql+"; INSERT INTO u VALUES (2, 1)", "")
		if _, err := s.try("CREATE TABLE u (id INT PRIMARY KEY)", adopt.Options{}); !errors.Is(err, fault.ErrDuplicate) {
			s.Fatalf("got %v", err)
		}
		s.adopt(sql, "")
		s.sql("SELECT id FROM u WHERE n = 1", "1 2")
	})
}

// A killed adoption has listed the rows, which is how a purge finds what to remove.
func TestKilledAdoptionNeverCostsRows(t *testing.T) {
	const sql = "CREATE TABLE u (id INT PRIMARY KEY, n INT, KEY (n))"
	for name, next := range map[string]func(s site){
		"create and drop": func(s site) { s.sql(sql+"; DROP TABLE u", "") },
		"adopt again":     func(s site) { s.adopt(sql, ""); s.sql("SELECT * FROM u", "1,1") },
		"aborted import": func(s site) {
			load, err := s.db.Catalog().Load(s.Context(), s.schema(sql)[0])
			if err != nil || load.Abort(s.Context()) != nil {
				s.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSites(t, "HSET u:1 n 1", func(s site) {
				ctx := context.Background()
				a, err := s.db.Catalog().Adopt(ctx, s.schema(sql))
				if err != nil || a.Begin(ctx) != nil {
					s.Fatal(err)
				}
				_, _ = verify.InView(ctx, a.View(), a.Tables(), verify.Options{Adopt: true, Repair: true})
				jobs, _ := s.db.Catalog().Jobs(ctx)
				s.equal(fmt.Sprint(len(jobs), " ", s.do("ZCARD u:##rows")), "1 1")
				next(s)
				jobs, _ = s.db.Catalog().Jobs(ctx)
				s.equal(fmt.Sprint(len(jobs), " ", s.do("HGET u:1 n")), "0 1")
				if err := a.Publish(ctx); !errors.Is(err, fault.ErrConflict) {
					s.Fatalf("the overtaken adoption gives %v", err)
				}
			})
		})
	}
}
