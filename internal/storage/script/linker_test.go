package script

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

var update = flag.Bool("update", false, "rewrite the scripts in testdata")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	integer = value.Type{Base: value.TypeBigInt}
	text    = value.Type{Base: value.TypeVarChar, Length: 40, Collation: value.GeneralCI}
)

func indexOn(kind schema.Kind, columns ...string) schema.IndexDef {
	return schema.IndexDef{Kind: kind, Columns: columns}
}

func users() schema.Definition {
	return schema.Definition{
		Name: "user",
		Columns: []schema.Column{
			{Name: "id", Type: integer, Auto: true}, {Name: "name", Type: text, NotNull: true}, {Name: "logins", Type: integer},
		},
		PrimaryKey: []string{"id"},
		Indexes:    []schema.IndexDef{indexOn(schema.Unique, "name"), indexOn(schema.Score, "logins")},
	}
}

// posts refer to users, and have every kind of index and every class of value.
func posts(options schema.Options) schema.Definition {
	def := schema.Definition{
		Name: "post", Options: options, PrimaryKey: []string{"id"},
		Columns:     []schema.Column{{Name: "id", Type: integer, Auto: true}, {Name: "author", Type: integer}},
		ForeignKeys: []schema.ForeignKey{{Columns: []string{"author"}, Parent: "user", OnDelete: schema.Cascade}},
	}
	add := func(name string, typ value.Type, kinds ...schema.Kind) {
		def.Columns = append(def.Columns, schema.Column{Name: name, Type: typ})
		for _, kind := range kinds {
			def.Indexes = append(def.Indexes, indexOn(kind, name))
		}
	}
	add("title", text, schema.Unique, schema.Sorted, schema.Bitmap)
	add("hash", value.Type{Base: value.TypeVarBinary, Length: 8}, schema.Set, schema.Sorted)
	add("code", value.Type{Base: value.TypeVarChar, Length: 8, Collation: value.PadBinary}, schema.Set, schema.Sorted)
	add("price", value.Type{Base: value.TypeDecimal, Length: 8, Scale: 2}, schema.Set, schema.Sorted, schema.Score)
	add("weight", value.Type{Base: value.TypeDouble}, schema.Set, schema.Sorted, schema.Score)
	add("day", value.Type{Base: value.TypeDate}, schema.Set, schema.Sorted, schema.Score)
	add("hour", value.Type{Base: value.TypeTime}, schema.Set, schema.Sorted, schema.Score)
	add("tags", value.Type{Base: value.TypeList}, schema.Set, schema.Bitmap)
	add("place", value.Type{Base: value.TypePoint}, schema.Geo)
	return def
}

func likes() schema.Definition {
	return schema.Definition{
		Name: "like", Options: schema.Options{Layout: schema.Link},
		Columns:     []schema.Column{{Name: "user", Type: integer, NotNull: true}, {Name: "tag", Type: text, NotNull: true}},
		ForeignKeys: []schema.ForeignKey{{Columns: []string{"user"}, Parent: "user", OnDelete: schema.Cascade}},
	}
}

// bind returns tables whose foreign keys all refer to the first.
func bind(defs ...schema.Definition) (tables []*Table) {
	for _, def := range defs {
		k := must(must(keys.NewSpace("")).Table(must(schema.Resolve(def))))
		t := &Table{Def: k.Table(), Keys: k, RevisionField: def.Name, Features: FeaturesOf(k)}
		t.Clock, t.ClockField = k.Space().Clock(), def.Name
		t.LogSettings = []string{"0", "10000000", "16777216"}
		for _, ix := range t.Def.Indexes {
			if ix.Kind == schema.Unique {
				t.Uniques = append(t.Uniques, ix)
			}
		}
		for _, fk := range t.Def.Def.ForeignKeys {
			r := must(schema.Bind(t.Def, fk, tables[0].Def))
			t.Parents = append(t.Parents, r)
			t.Neighbours = append(t.Neighbours, tables[0].RevisionField)
			tables[0].Children = append(tables[0].Children, r)
		}
		tables = append(tables, t)
	}
	return tables
}

func link(t *testing.T, tables []*Table, r Request) string {
	t.Helper()
	r.Related = func(def *schema.Table) (*Table, error) {
		return tables[slices.IndexFunc(tables, func(other *Table) bool { return other.Def == def })], nil
	}
	source, _, err := Link(r)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// The files show what a change to the Lua or the linker does to whole scripts. -update rewrites them.
func TestLinkedScriptsAreAsRecorded(t *testing.T) {
	foldTable := regexp.MustCompile(`(?m)^(local FOLD_TABLE = ).*$`)
	for name, uses := range map[string]Routine{
		"insert": OpInsert, "read": OpRead | ExpressRow, "update": OpUpdate | AddExact | ExpressRow,
		"follow": OpUpdate | OpAdvance, "cascade": OpDelete,
	} {
		tables := bind(users())
		if uses == OpDelete {
			tables = bind(users(), likes())
		}
		got := foldTable.ReplaceAllString(link(t, tables, Request{Tables: tables[:1], Uses: uses}), "$1'...'")
		path := filepath.Join("testdata", name+".golden")
		if *update {
			must(0, os.WriteFile(path, []byte(got), 0o600))
		}
		if got != strings.ReplaceAll(string(must(os.ReadFile(path))), "\r", "") {
			t.Errorf("%s has changed; run this test with -update, and read the difference", path)
		}
	}
}

// provided are the globals that scripts may use, which both Redis and the embedded engine have.
var provided = strings.Fields(`ARGV KEYS redis cjson math string table
	assert error ipairs pairs pcall select setmetatable tonumber tostring type unpack`)

// undefinedNames compiles a script, and returns the globals that it sets, or reads in vain.
func undefinedNames(source string) []string {
	// An instruction has its operation in the top 6 bits, and a constant's number in the low 18.
	const operationShift, constantMask = 26, 1<<18 - 1
	found := map[string]bool{}
	functions := []*lua.FunctionProto{must(lua.Compile(must(parse.Parse(strings.NewReader(source), "")), ""))}
	for i := 0; i < len(functions); i++ {
		f := functions[i]
		functions = append(functions, f.FunctionPrototypes...)
		for _, instruction := range f.Code {
			operation := int(instruction >> operationShift)
			if operation != lua.OP_GETGLOBAL && operation != lua.OP_SETGLOBAL {
				continue
			}
			name := f.Constants[instruction&constantMask].String()
			if operation == lua.OP_SETGLOBAL || !slices.Contains(provided, name) {
				found[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func TestTheCheckFindsUndefinedNames(t *testing.T) {
	got := undefinedNames("local function a() return late(ARGV, TYPO) end local function late() math = a end")
	if !slices.Equal(got, []string{"TYPO", "late", "math"}) {
		t.Errorf("got %q", got)
	}
}

func TestLinkedScriptsHaveNoUndefinedNames(t *testing.T) {
	const adders = AddExact | AddSingle | AddDouble
	routines := []Routine{OpInsert | OpAdvance, OpUpdate | OpAdvance, OpUpdate | adders | Formulas, OpMerge | adders}
	routines = append(routines, OpClock|OpRead|OpCount, OpOwn|OpVerify|OpUpdate,
		OpLock|OpRead|OpReserve|OpLockFound, OpOwn|OpVerify|OpCheck|changing|adders|OpUnlock,
		OpLock|OpRanges, OpLock|OpArrive, OpLarge, OpLarge|OpDelete, OpPost, OpPost|OpInsert)
	for r := OpInsert; r < AddExact; r <<= 1 {
		routines = append(routines, r)
	}
	unreached := maps.Clone(must(loadLibrary()).definitions)
	check := func(tables []*Table, r Request) {
		source := link(t, tables, r)
		names := undefinedNames(source)
		if len(names) > 0 {
			t.Errorf("routines %b on %s (%s) use %q", r.Uses, r.Tables[0].Def.Name(), r.Tables[0].Def.Layout, names)
		}
		for name := range mentions(source) {
			delete(unreached, name)
		}
	}
	all := bind(users(), posts(schema.Options{}), likes())
	cases := [][]*Table{all[:1], all[1:2], all[2:]}
	for _, options := range []schema.Options{{Layout: schema.JSON}, {Layout: schema.Columns, Expires: true}} {
		plain := users()
		plain.Options.Layout = options.Layout
		awkward := posts(options)
		awkward.Columns = append(awkward.Columns, schema.Column{Name: "word", Type: value.Type{Base: value.TypeText, Collation: value.UnicodeCI}})
		awkward.Name, awkward.PrimaryKey, awkward.Indexes = "awkward", []string{"id", "hash", "weight", "word"}, nil
		tables := bind(plain, posts(options), awkward)
		all = append(all, tables...)
		cases = append(cases, tables[:1], tables[1:2], tables[2:])
	}
	for _, named := range cases {
		def := named[0].Def
		for _, uses := range routines {
			if uses&(OpIndex|OpUnindex) == 0 {
				check(all, Request{Tables: named, Uses: uses})
			}
		}
		for _, ix := range def.Indexes {
			check(all, Request{Tables: named, Uses: OpIndex, Only: ix})
			ix.State = schema.Dropping
			check(all, Request{Tables: named, Uses: OpUnindex, Only: ix})
			if ix.Kind == schema.Sorted && named[0].Features.CanFilter() {
				check(all, Request{Tables: named, Uses: OpClock | OpFilter | Formulas | SortFields, Only: ix})
			}
			ix.State = schema.Ready
		}
		if named[0].Features.HasRowLane() {
			check(all, Request{Tables: named, Uses: OpRead | ExpressRow})
			check(all, Request{Tables: named, Uses: OpUpdate | adders | ExpressRow})
			check(all, Request{Tables: named, Uses: OpUpdate | Formulas | SortFields | ExpressRow})
		}
	}
	handMade := users()
	handMade.Options.RedisExpiry, handMade.Spellings = true, map[string]schema.Spelling{"logins": {Empty: true}}
	handMade.Indexes[0].Mirror, handMade.Indexes[0].MirrorKey = schema.MirrorHash, "names"
	handMade.Indexes[1].Mirror, handMade.Indexes[1].MirrorKey = schema.MirrorZSet, "logins"
	adopted := bind(handMade)
	check(adopted, Request{Tables: adopted, Uses: OpRead | OpUpdate})
	handMade.Options.Layout = schema.JSON
	adopted = bind(handMade)
	check(adopted, Request{Tables: adopted, Uses: OpRead | OpUpdate})
	if len(unreached) > 0 {
		t.Errorf("no script here has %q", slices.Sorted(maps.Keys(unreached)))
	}
}

func TestALaneTakesNoTableWithAnUnknownFeature(t *testing.T) {
	for _, unknown := range []bool{false, true} {
		tables := bind(users())
		if unknown {
			tables[0].Features = append(tables[0].Features, "time travel")
		}
		for _, uses := range []Routine{OpInsert, OpInsert | OpAdvance, OpUpdate | OpAdvance} {
			source := link(t, tables, Request{Tables: tables, Uses: uses})
			if strings.Contains(source, "function express(") == unknown {
				t.Errorf("routines %b take the wrong path for %q", uses, tables[0].Features)
			}
		}
		if tables[0].Features.HasRowLane() == unknown {
			t.Errorf("single rows take the wrong path for %q", tables[0].Features)
		}
	}
}
