package relkey_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/relkey/relkey"
)

func TestSearchingText(t *testing.T) {
	type post struct {
		ID    int64  `relkey:"id,pk,auto"`
		Title string `relkey:",fulltext"`
		Body  string
		Code  string
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		options := []relkey.TableOption{relkey.WithFullText("title", "body"), relkey.WithNGrams("body")}
		define[post](t, db, "post", options...)
		posts := define[post](t, db, "post", options...)
		ok(t, posts.InsertMany(ctx, []post{
			{Title: "Green bicycles", Code: `50% a_b\`}, {Title: "Green apples", Body: "and pears", Code: "500 aXb"}, {Body: "数据库设计"},
		}))
		finds(t, posts.Where(relkey.Match("GREEN -pears", "title", "body")), 2, 1)
		finds(t, posts.Where(relkey.Match("pears", "title")))
		finds(t, posts.Where(relkey.Match("apples", "title")), 2)
		finds(t, posts.Where(relkey.Match("", "title")))
		finds(t, posts.Where(relkey.Match("据库", "body")), 3)
		finds(t, posts.Where(relkey.MatchBoolean("+green -pear*", "body", "title")), 1)
		equal(t, idsOf(must(posts.Where(relkey.Match("green", "title")).Page(ctx, 1, "")).Rows), []int64{1})
		equal(t, must(posts.Where(relkey.Match("apples", "title")).Patch(ctx, relkey.Set("title", "Plums"))), 1)
		fails(t, errOf(posts.Where(relkey.Match("green", "code")).All(ctx)), relkey.ErrSchema, "FULLTEXT")
		fails(t, errOf(posts.Where(relkey.Match("green")).All(ctx)), relkey.ErrInvalid)
		fails(t, errOf(relkey.Define[post](ctx, db, "post", relkey.WithFullText("code"), relkey.WithMigration())), relkey.ErrSchema, "ALTER")

		scanned := posts.Query().AllowFullScan()
		for part, want := range map[string][]int64{"0%": {1}, "a_b": {1}, `\`: {1}, "aX": {2}, "ax": {}, "0": {1, 2}} {
			finds(t, scanned.Where(relkey.Contains("code", part)).OrderBy("id"), want...)
		}
		finds(t, scanned.Where(relkey.Contains("title", "CYC")), 1)
		fails(t, errOf(scanned.Where(relkey.Contains("id", "1")).All(ctx)), relkey.ErrInvalid)
		fails(t, errOf(scanned.Where(relkey.Contains("code", "")).Delete(ctx)), relkey.ErrInvalid, "EveryRow")
	}, relkey.WithoutFullScans())
}

type specs struct {
	Brand  string          `json:"brand"`
	Grams  int             `json:"grams"`
	Rating float32         `json:"the rating"`
	Stock  int             `json:"stock,omitempty"`
	Made   time.Time       `json:"made"`
	Cost   decimal.Decimal `json:"cost"`
	Box    *struct{ Sealed bool }
	Colors []string       `json:"colors"`
	Extra  map[string]any `json:"extra"`
}

type gadget struct {
	ID    int64 `relkey:"id,pk,auto"`
	Specs specs
}

func gadgets(t *testing.T, db *relkey.DB, options ...relkey.TableOption) *relkey.Table[gadget] {
	table := define[gadget](t, db, "gadget", options...)
	east, west := time.FixedZone("", 9*3600), time.FixedZone("", -(3*3600+1800))
	ok(t, table.InsertMany(ctx, []gadget{
		{Specs: specs{
			Brand: "Acme", Grams: 100, Rating: 0.1, Stock: 2, Made: january(2).In(west), Cost: decimal.New(95, -1),
			Box: &struct{ Sealed bool }{true}, Colors: []string{"red"}, Extra: map[string]any{"n": 0, "ok": true},
		}},
		{Specs: specs{
			Brand: "acme ", Grams: 9, Stock: -1, Made: january(2).Add(-time.Microsecond).In(east), Cost: decimal.New(10, 0),
			Extra: map[string]any{"n": "zero", "ok": nil},
		}},
		{Specs: specs{Brand: "Zed", Grams: 20, Extra: map[string]any{"n": 0.4, "ok": 1}}},
	}))
	return table
}

func TestMembersOfJSON(t *testing.T) {
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		table := gadgets(t, db)
		for i, c := range []struct {
			where relkey.Condition
			want  []int64
		}{
			{relkey.Eq("specs.brand", "Acme"), []int64{1}},
			{relkey.Eq("specs.Brand", "acme"), nil},
			{relkey.HasPrefix("specs.brand", "Z"), []int64{3}},
			{relkey.Gt("specs.grams", 10), []int64{1, 3}},
			{relkey.In("specs.grams", 9, 20), []int64{2, 3}},
			{relkey.Eq("specs.the rating", float32(0.1)), []int64{1}},
			{relkey.Eq("specs.stock", 0), []int64{3}},
			{relkey.Lt("specs.stock", 1), []int64{2, 3}},
			{relkey.Ne("specs.stock", 2), []int64{2, 3}},
			{relkey.Eq("specs.made", january(2)), []int64{1}},
			{relkey.Lt("specs.made", january(2)), []int64{2, 3}},
			{relkey.Gt("specs.cost", decimal.New(96, -1)), []int64{2}},
			{relkey.Eq("specs.Box.Sealed", true), []int64{1}},
			{relkey.IsNull("specs.Box"), []int64{2, 3}},
			{relkey.HasAll("specs.colors", "red"), []int64{1}},
			{relkey.HasNone("specs.colors", "red"), []int64{2, 3}},
			{relkey.Eq("specs.extra.n", 0), []int64{1}},
			{relkey.Gt("specs.extra.n", 0.1), []int64{3}},
			{relkey.Contains("specs.extra.n", "er"), []int64{2}},
			{relkey.Eq("specs.extra.n", "0"), nil},
			{relkey.Eq("specs.extra.ok", true), []int64{1}},
			{relkey.IsNull("specs.extra.ok"), []int64{2}},
			{relkey.IsNull("specs.extra.*"), []int64{1, 2, 3}},
		} {
			t.Log("condition", i)
			finds(t, table.Where(c.where).OrderBy("id"), c.want...)
		}
		finds(t, table.OrderBy("specs.grams"), 2, 3, 1)
		finds(t, table.OrderBy("specs.stock"), 2, 3, 1)
		byTime := table.OrderByDesc("specs.made")
		equal(t, idsOf(must(byTime.Page(ctx, 2, must(byTime.Page(ctx, 1, "")).Next)).Rows), []int64{2, 3})
		equal(t, must(relkey.Sum[int](ctx, table.Query(), "specs.grams")), 129)
		type brand struct {
			Name  string `relkey:"specs.brand"`
			Stock int    `relkey:"specs.stock"`
		}
		equal(t, must(relkey.Select[brand](table.OrderByDesc("id")).First(ctx)), brand{"Zed", 0})
		equal(t, must(relkey.GroupBy[brand](table.Query(), "specs.stock", "specs.brand").First(ctx)), brand{"acme ", -1})

		fails(t, table.Delete(ctx, 1, relkey.If(relkey.Eq("specs.grams", 9))), relkey.ErrUnmet)
		ok(t, table.Delete(ctx, 2, relkey.If(relkey.Eq("specs.grams", 9))))
		fails(t, errOf(table.Where(relkey.Eq("specs.gram", 1)).All(ctx)), relkey.ErrSchema, "gadget", `no member "gram"`)
		fails(t, errOf(table.Where(relkey.Eq("specs.brand", 1)).All(ctx)), relkey.ErrInvalid, "specs.brand")
		fails(t, errOf(table.Where(relkey.Eq("id.x", 1)).All(ctx)), relkey.ErrSchema, "not JSON")
		fails(t, errOf(table.OrderBy("specs.extra.n").All(ctx)), relkey.ErrSchema, "type")
	})
}

func TestMembersThatJSONQuotes(t *testing.T) {
	type quoted struct {
		Text   string `json:"text,string"`
		On     bool   `json:"on,string"`
		Number *int64 `json:"number,string"`
	}
	type row struct {
		ID  int64 `relkey:"id,pk"`
		Doc quoted
	}
	table := define[row](t, open(t, "mem:"), "t", relkey.WithIndex("doc.text"))
	ok(t, table.InsertMany(ctx, []row{{1, quoted{`a"b`, true, new(int64(10))}}, {2, quoted{Text: "c"}}}))
	finds(t, table.Where(relkey.Eq("doc.text", `a"b`)), 1)
	finds(t, table.Where(relkey.Eq("doc.on", true)), 1)
	finds(t, table.Where(relkey.Eq("doc.on", false)), 2)
	finds(t, table.Where(relkey.Gt("doc.number", 9)), 1)
	finds(t, table.Where(relkey.IsNull("doc.number")), 2)
}

func TestIndexesOnMembers(t *testing.T) {
	indexes := []relkey.TableOption{relkey.WithUnique("specs.brand"), relkey.WithIndex("specs.grams"), relkey.WithIndex("specs.made")}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		gadgets(t, db, indexes[0])
		fails(t, errOf(relkey.Define[gadget](ctx, db, "gadget", indexes...)), relkey.ErrSchema, "$.grams", "WithMigration")
		define[gadget](t, db, "gadget", append(indexes, relkey.WithMigration())...)
		table := define[gadget](t, db, "gadget", indexes...)
		finds(t, table.Where(relkey.Eq("specs.brand", "Zed")), 3)
		finds(t, table.Where(relkey.Ge("specs.made", january(2))), 1)
		equal(t, idsOf(must(table.OrderByDesc("specs.grams").Limit(2).All(ctx))), []int64{1, 3})
		fails(t, errOf(table.Where(relkey.Eq("specs.stock", 2)).All(ctx)), relkey.ErrLimit)
		fails(t, table.Insert(ctx, &gadget{Specs: specs{Brand: "Zed"}}), relkey.ErrDuplicate, "specs_brand")
		ok(t, table.Update(ctx, &gadget{3, specs{Brand: "Yew", Grams: 7}}))
		finds(t, table.Where(relkey.Lt("specs.grams", 8)), 3)
	}, relkey.WithoutFullScans())
}
