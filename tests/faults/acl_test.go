package faults

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// documentedRights returns the words of the manual's two commands: for tables, and for patterns.
func documentedRights(t *testing.T, namespace string) (tables, patterns []string) {
	t.Helper()
	page := string(must(os.ReadFile("../../docs/operations.md"))(t))
	commands := regexp.MustCompile("redis-cli (ACL SETUSER [^`]*)").FindAllStringSubmatch(page, -1)
	if len(commands) != 2 {
		t.Fatalf("the page has %d ACL commands", len(commands))
	}
	shell := strings.NewReplacer(`\`, "", "'", "", "shop", namespace)
	return strings.Fields(shell.Replace(commands[0][1])), strings.Fields(shell.Replace(commands[1][1]))
}

var statements = []string{
	`CREATE TABLE place (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) UNIQUE, kind INT, n INT, KEY (n), KEY (kind) USING HASH,
		KEY (n) COMMENT 'relkey: kind=bitmap')
		COMMENT='relkey: ttl=1h'`,
	"INSERT INTO place (name, kind, n) VALUES ('a', 1, 1), ('b', 1, 2), ('c', 2, NULL)",
	"REPLACE INTO place VALUES (9, 'a', 2, 3)",
	"SELECT COUNT(*), MAX(n) FROM place WHERE n BETWEEN 1 AND 5",
	"SELECT * FROM place WHERE kind IN (1, 2) ORDER BY n DESC LIMIT 1 OFFSET 1",
	"ALTER TABLE place ADD COLUMN open INT NOT NULL DEFAULT 1, ADD KEY (open, name)",
	"ALTER TABLE place COMMENT='relkey: layout=json'",
	"ALTER TABLE place COMMENT='relkey: layout=columns'",
	"DELETE FROM place WHERE name = 'b'",
	"TRUNCATE place",
	"DROP TABLE place",
}

// testDocumentedRights runs on a primary and its replicas, or on a whole Cluster.
func testDocumentedRights(t *testing.T, url string, servers ...*servertest.Server) {
	namespace := servertest.Namespace(t)
	tables, patterns := documentedRights(t, namespace)
	grant := func(command []string) {
		for _, s := range servers {
			s.Do(t, command...)
		}
	}
	grant(tables)
	limited := strings.Replace(url, "//", "//app:PASSWORD@", 1)
	options := []relkey.Option{relkey.WithWaitReplicas(1), relkey.WithWaitTimeout(patience), relkey.WithReadReplicas(), relkey.WithCache(1 << 20)}
	c, users := openUsers(t, limited, namespace, options...)
	for _, statement := range statements {
		must(c.sql.ExecContext(t.Context(), statement))(t)
	}
	must(0, users.Insert(t.Context(), &user{1, "ada", 1}))(t)
	must(users.Cached().Get(t.Context(), 1))(t)
	must(users.RankDesc(t.Context(), 1, "logins"))(t)
	logins(t.Context(), t, c, users)

	grant(patterns)
	r := prepare(t, limited, namespace, options...)
	r.auditor = open(t, url, namespace).db
	r.start()
	r.finish()
	r.only()
	for _, s := range servers {
		for _, denied := range regexp.MustCompile(`object:(\S+)`).FindAllStringSubmatch(s.Do(t, "ACL", "LOG", "128"), -1) {
			// The client offers its library's name, and needs no answer.
			if denied[1] != "client|setinfo" {
				t.Errorf("%s denied %s", s.Addr, denied[1])
			}
		}
	}
	_, err := open(t, limited, namespace+"x").db.Verify(t.Context())
	if err == nil || !strings.Contains(err.Error(), "permission") {
		t.Errorf("another namespace gave %v", err)
	}
}

// The workload does not reach every line of every script.
func TestDocumentedRightsCoverTheScripts(t *testing.T) {
	tables, patterns := documentedRights(t, "shop")
	module, calls, seen := os.DirFS("../.."), regexp.MustCompile(`call\('([A-Z_]+)'`), 0
	for glob, rights := range map[string][]string{
		"internal/storage/*/lua/*.lua": tables, "internal/storage/*/lua/*/*.lua": tables,
		"pattern/*/lua/*.lua": slices.Concat(tables, patterns), "pattern/internal/*/lua/*.lua": slices.Concat(tables, patterns),
	} {
		for _, path := range must(fs.Glob(module, glob))(t) {
			for _, call := range calls.FindAllStringSubmatch(string(must(fs.ReadFile(module, path))(t)), -1) {
				if seen++; !slices.Contains(rights, "+"+strings.ToLower(call[1])) {
					t.Errorf("docs/operations.md does not grant %s, which %s calls", call[1], path)
				}
			}
		}
	}
	if seen == 0 {
		t.Error("no script was found")
	}
}
