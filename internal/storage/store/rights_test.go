package store_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// commandNames returns the names of store.Commands, in lower case and in order.
func commandNames() []string {
	var names []string
	for _, command := range store.Commands() {
		names = append(names, strings.ToLower(strings.Fields(command)[0]))
	}
	slices.Sort(names)
	return names
}

func TestTheManualGrantsTheCommandsThatTablesNeed(t *testing.T) {
	connection := []string{
		"ping", "select", "role", "info", "readonly", "asking", "wait", "discard",
		"unsubscribe", "punsubscribe", "sunsubscribe",
	}
	_, rule, _ := strings.Cut(string(must(os.ReadFile("../../../docs/operations.md"))), "redis-cli ACL SETUSER")
	rule, _, _ = strings.Cut(rule, "```")
	var granted []string
	for _, grant := range regexp.MustCompile(` \+(\w+)`).FindAllStringSubmatch(rule, -1) {
		if !slices.Contains(connection, grant[1]) {
			granted = append(granted, grant[1])
		}
	}
	slices.Sort(granted)
	if !slices.Equal(granted, commandNames()) {
		t.Errorf("the manual grants\n%v\nand the list has\n%v", granted, commandNames())
	}
}

func TestEveryCommandInTheSourcesIsListed(t *testing.T) {
	// A command is named to the client's builder, or quoted at the start of a call or of a Command.
	named := regexp.MustCompile(`B\(\)\.([A-Z][a-z]+)\(|(?:call|send|write|command)\(['"]([A-Z]+)['"]|` +
		`each_part\(\w+, [^,]+, '([A-Z]+)'|Command\{+"([A-Z]+)"|(?m:^\s*(?:tx\.expect\(.*|\})), "([A-Z]+)", |` +
		`newCommand\([^,]+, "([A-Z]+)"`)
	// CLUSTER belongs to the connection, and a Mover does without RENAMENX and DEL if it must.
	// The manual names apart those that verify needs for expiry=redis.
	names := append(commandNames(), "arbitrary", "cluster", "renamenx", "del", "pexpireat", "pexpiretime")
	seen := map[string]bool{}
	globs := []string{"*.go", "lua/*.lua", "lua/*/*.lua", "../catalog/*.go", "../catalog/lua/*", "../../admin/verify/*.go"}
	globs = append(globs, "../index/lua/upkeep/*", "../script/*.go", "../script/lua/*", "../bulk/*.go", "../bulk/*.lua")
	for _, glob := range globs {
		for _, path := range must(filepath.Glob(glob)) {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			for _, match := range named.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
				name := strings.ToLower(strings.Join(match[1:], ""))
				seen[name] = true
				if !slices.Contains(names, name) {
					t.Errorf("%s sends %s, which store.Commands lacks", path, name)
				}
			}
		}
	}
	for _, name := range []string{"geoadd", "mset", "type", "zrangebylex", "persist"} {
		if !seen[name] {
			t.Errorf("the search of the sources has missed %s", name)
		}
	}
}

// Each command in turn is denied to a user whose batch must be undone after it has changed every kind of index.
func TestNoDeniedCommandLeavesAWriteHalfDone(t *testing.T) {
	server := servertest.StartRedis(t)
	def, plain := logins(), logins()
	plain.Name = "plain"
	def.Columns = append(def.Columns, schema.Column{Name: "place", Type: value.Type{Base: value.TypePoint}})
	def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Geo, Columns: []string{"place"}})
	for _, kind := range []schema.Kind{schema.Set, schema.Bitmap, schema.Sorted} {
		def.Indexes = append(def.Indexes, schema.IndexDef{Kind: kind, Columns: []string{"login_times"}})
	}
	f := create(t, tabletest.Open(t, server.URL), def, plain)
	f.apply(f.insert("1", "a", "1", "NULL", "POINT(1 2)"), f.insert("2", "b", "2"))
	f.do("HSET", "login:1", "note", "kept")
	before := tabletest.Dump(t, f.db)
	limited := func(denied string) fixture {
		server.Do(t, "ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-"+denied)
		db := tabletest.Connect(t, "redis://app:pw@"+server.Addr, f.db.Space().Namespace())
		return fixture{t: t, db: db, view: must(db.Catalog().Refresh(t.Context()))}.on("login")
	}
	// Without these the catalog cannot be read.
	unreadable := []string{"hget", "hgetall", "eval_ro", "evalsha_ro"}
	for _, name := range commandNames() {
		if slices.Contains(unreadable, name) {
			continue
		}
		user := limited(name)
		_, err := user.view.Writer().Apply(t.Context(),
			user.delete(1), user.update(2, add(2, 1), set(1, "c")),
			user.insert("NULL", "d", "4"), user.insert("NULL", "c"))
		diff := before.Diff(tabletest.Dump(t, f.db))
		if err == nil || diff != "" {
			t.Fatalf("without %s: got %v\n%s", name, err, diff)
		}
	}
	user := limited("geoadd")
	_, err := user.view.Writer().Apply(t.Context(), user.delete(1))
	if err == nil || !strings.Contains(err.Error(), "GEOADD") {
		t.Errorf("got %v, want a refusal that names GEOADD", err)
	}
	user.apply(user.on("plain").insert("NULL", "a"))
}
