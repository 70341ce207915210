package tabletest

import (
	"context"
	"maps"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/geosearch"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Audit works out every key and index entry from the rows, in Go, and fails the
// test unless the scripts have left exactly those. Nobody may be writing.
func Audit(t Reporter, db *core.DB) {
	t.Helper()
	ctx := context.Background()
	must(db.Catalog().Refresh(ctx))(t)
	must(0, db.Catalog().Sweep(ctx))(t)
	got, want := Dump(t, db), Keyspace{}
	v := must(db.Catalog().Refresh(ctx))(t)
	if len(v.SQLViews()) > 0 {
		want[db.Space().Catalog()], want[db.Space().Version()] = Key{Type: "hash"}, Key{Type: "hash"}
	}
	for _, table := range v.Tables() {
		want[db.Space().Catalog()], want[db.Space().Version()] = Key{Type: "hash"}, Key{Type: "hash"}
		k, ids := v.Keys(table), map[string]bool{}
		for _, row := range Rows(t, db, table.Name()) {
			ids[k.ID(row)] = true
			for _, entry := range k.Entries(row) {
				want.add(t, entry, row)
			}
		}
		var bookkeeping []keys.Entry
		for _, part := range append([]*keys.Table{k}, k.Parts()...) {
			want[part.Space().Version()], bookkeeping = Key{Type: "hash"}, append(bookkeeping, part.Bookkeeping()...)
		}
		for _, entry := range bookkeeping {
			if key, found := got[entry.Key]; found {
				key.Content = maps.Clone(key.Content)
				maps.DeleteFunc(key.Content, func(id, _ string) bool { return entry.Type == "zset" && !ids[id] })
				want[entry.Key] = Key{entry.Type, key.Content}
			}
		}
	}
	if diff := want.Diff(got); diff != "" {
		t.Fatalf("the keys differ from what the rows call for:\n%s", diff)
	}
}

func (want Keyspace) add(t Reporter, entry keys.Entry, row schema.Row) {
	t.Helper()
	if entry.Index == nil {
		want[entry.Key] = Key{Type: entry.Type}
		return
	}
	if want[entry.Key].Content == nil {
		want[entry.Key] = Key{entry.Type, map[string]string{}}
	}
	content := want[entry.Key].Content
	switch entry.Index.Kind {
	case schema.Unique:
		if len(content) > 0 {
			t.Fatalf("two rows share %q", entry.Key)
		}
		content[""] = entry.Member
	case schema.MirrorHash:
		content[entry.Field] = entry.Member
	case schema.Set, schema.Score, schema.Bitmap, schema.MirrorSet, schema.MirrorZSet:
		content[entry.Member] = entry.Score
	case schema.Geo:
		p := must(row[entry.Index.Columns[0]].Point())(t)
		content[entry.Member] = strconv.FormatUint(geosearch.Point{Lon: p.X, Lat: p.Y}.Score(), 10)
	default:
		content[entry.Member] = "0"
	}
}
