package schema_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// define reads a short form: columns such as "a:int!" (! is NOT NULL), and keys
// such as "primary(a,b)", "set(a)" or "foreign(a)".
func define(t *testing.T, text, comment string) schema.Definition {
	t.Helper()
	types := map[string]value.Type{
		"int": {Base: value.TypeInt}, "name": {Base: value.TypeVarChar, Length: 40, Collation: value.GeneralCI},
		"text": {Base: value.TypeText, Length: 65535}, "list": {Base: value.TypeList}, "blob": {Base: value.TypeBlob},
	}
	def := schema.Definition{Name: "t"}
	for word := range strings.FieldsSeq(text) {
		if name, typ, isColumn := strings.Cut(word, ":"); isColumn {
			typ, notNull := strings.CutSuffix(typ, "!")
			def.Columns = append(def.Columns, schema.Column{Name: name, Type: types[typ], NotNull: notNull})
			continue
		}
		kind, list, _ := strings.Cut(strings.TrimSuffix(word, ")"), "(")
		switch columns := strings.Split(list, ","); kind {
		case "primary":
			def.PrimaryKey = columns
		case "foreign":
			def.ForeignKeys = append(def.ForeignKeys, schema.ForeignKey{Columns: columns, Parent: "p"})
		default:
			def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Kind(kind), Columns: columns})
		}
	}
	if err := def.SetComment(comment); err != nil {
		t.Fatal(err)
	}
	return def
}

func TestStorageDecisions(t *testing.T) {
	for _, c := range []struct{ def, comment, want string }{
		{"a:int b:int c:int primary(a)", "", "hash [0]"},
		{"a:int b:int c:int", "relkey: layout=json", "json [3]"},
		{"a:int b:name primary(b,a)", "", "link [1 0] set[0] set[1]"},
		{"a:int b:name primary(a,b)", "relkey: layout=hash", "hash [0 1]"},
		{"a:int b:text primary(a,b)", "", "hash [0 1]"},
		{"a:int! b:name! sorted(a) foreign(b)", "", "link [0 1 2] set[0] set[1]"},
		{"a:int! b:name! sorted(a)", "", "hash [2] sorted[0]"},
		{"a:int! b:name sorted(a) sorted(b)", "", "hash [2] sorted[0] sorted[1]"},
		{"a:int! b:text!", "relkey: layout=link", "link [0 1 2] set[0] set[1]"},
		{"a:int! b:int! unique(b,a) sorted(a,b)", "", "link [1 0] sorted[0 1] set[0] set[1]"},
		{"a:int! b:int! unique(a) sorted(b)", "", "hash [2] unique[0] sorted[1]"},
		{"a:int b:int c:int primary(a,b) sorted(a) unique(b,a) set(c,b,a)", "", "hash [0 1]"},
		{"a:int b:int c:int primary(a) set(b) unique(b) sorted(c) sorted(c) score(c)", "", "hash [0] unique[1] sorted[2] score[2]"},
		{"a:int b:int c:int primary(a) unique(b,c) foreign(a) foreign(b) foreign(c,b)", "", "hash [0] unique[1 2] sorted[1]"},
	} {
		table, err := schema.Resolve(define(t, c.def, c.comment))
		if err != nil {
			t.Fatalf("%s: %v", c.def, err)
		}
		got := fmt.Sprint(table.Layout, " ", table.Key)
		for _, ix := range table.Indexes {
			got += fmt.Sprintf(" %s%v", ix.Kind, ix.Columns)
		}
		if got != c.want {
			t.Errorf("%s is stored as %q, want %q", c.def, got, c.want)
		}
	}
}

func TestRefusedDefinitions(t *testing.T) {
	for _, c := range []struct{ def, comment, want string }{
		{"", "", "table t: a table needs at least one column"},
		{"a:int A:int", "", "table t, column A: declared twice"},
		{"a:int primary(b)", "", `unknown column "b"`},
		{"a:int set(a,a)", "", "named twice"},
		{"a:name score(a)", "", "a score index takes one number"},
		{"a:int geo(a)", "", "one POINT column"},
		{"a:list sorted(a)", "", "only a set or bitmap index"},
		{"a:int bitmapped(a)", "", "unknown index kind"},
		{"a:int b:int", "relkey: layout=link", "must be NOT NULL"},
		{"a:int primary(a)", "relkey: row=t:<b>", "unknown column b"},
		{"a:int primary(a)", "relkey: row=t", "must hold exactly <a>"},
		{"a:int primary(a)", "relkey: row=<a>:t", "start with fixed text"},
		{"a:int primary(a)", "relkey: row=t:<a", "no >"},
		{"a:int primary(a)", "relkey: row=t:#<a>", "reserved"},
		{"a:int primary(a)", "relkey: layout=columns row=t:<a>", "<column> once"},
		{"a:int primary(a)", "relkey: seq=t:<a>", "no placeholder"},
		{"a:int b:int primary(a,b)", "relkey: row=t:<a>-<b>", "between its placeholders"},
		{"a:name b:int primary(a,b)", "relkey: row=t:<a:raw>:<b>", "one column"},
		{strings.Repeat("a:int ", schema.MaxColumns+1), "", "the limit is 1017"},
		{strings.Repeat("x", 256) + ":int", "", "the limit is 255"},
	} {
		if _, err := schema.Resolve(define(t, c.def, c.comment)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s %s: got %v, want %q", c.def, c.comment, err, c.want)
		}
	}
}

func TestComments(t *testing.T) {
	const full = "用户 relkey: layout=columns keys=named row=u:<a>:<column> seq=u:id ttl=1h30m0s"
	def := define(t, "a:int", full)
	if def.Comment != "用户" || def.Options.TTL != 90*time.Minute || def.FullComment() != full {
		t.Errorf("read as %+v, and printed as %q", def, def.FullComment())
	}
	for _, bad := range []string{"layout", "layout=rows", "keys=yes", "ttl=0s", "colour=red"} {
		if err := def.SetComment("relkey: " + bad); err == nil || def.FullComment() != full {
			t.Errorf("%s was taken", bad)
		}
	}
	if ix := (schema.IndexDef{Kind: schema.Unique}); ix.SetComment("relkey: kind=score") == nil {
		t.Error("a comment took UNIQUE away")
	}
}

func TestATableSurvivesTheCatalog(t *testing.T) {
	def := define(t, "_rowid:name! b:blob unique(_rowid) sorted(b)", "")
	def.Columns[1].Default, def.Indexes[0].Template = new("\xff\x00"), "u:<_rowid_2:raw>"
	table, err := schema.Resolve(def)
	if err != nil {
		t.Fatal(err)
	}
	var back *schema.Table
	data, err := json.Marshal(table)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil || !reflect.DeepEqual(back, table) {
		t.Errorf("%s reads back as %+v, %v", data, back, err)
	}
	if table.Columns[0].Type.Collation != value.Binary || def.Columns[0].Type.Collation != value.GeneralCI {
		t.Error("a raw column must become binary, in the table and not in the caller's definition")
	}
}
