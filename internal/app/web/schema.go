package web

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

type database struct {
	Address   string  `json:"address"`
	Version   string  `json:"version"`
	Cluster   bool    `json:"cluster"`
	Embedded  bool    `json:"embedded"`
	Namespace string  `json:"namespace"`
	Write     bool    `json:"write"`
	Tables    []table `json:"tables"`
}

type table struct {
	Name    string `json:"name"`
	Quoted  string `json:"quoted"`
	Comment string `json:"comment"`
	Layout  string `json:"layout"`
	Rows    int64  `json:"rows"`
	// Problem is why the rows could not be counted.
	Problem    string      `json:"problem"`
	Partitions int         `json:"partitions"`
	Expires    bool        `json:"expires"`
	Follower   string      `json:"follower"`
	Columns    []column    `json:"columns"`
	Templates  []place     `json:"templates"`
	References []reference `json:"references"`
	Definition string      `json:"definition"`
}

type column struct {
	heading
	Quoted  string `json:"quoted"`
	NotNull bool   `json:"notNull"`
	Auto    bool   `json:"auto"`
	Default string `json:"default"`
	Comment string `json:"comment"`
	Primary bool   `json:"primary"`
	// Indexed is set if the column leads an index.
	Indexed  bool `json:"indexed"`
	Sortable bool `json:"sortable"`
}

// place is a key template, or one of a row's keys and index entries.
type place struct {
	What   string `json:"what"`
	Type   string `json:"type"`
	Key    string `json:"key"`
	Member string `json:"member"`
	Score  string `json:"score"`
	// Kind is "row", "bookkeeping", or the kind of an index.
	Kind    string   `json:"kind"`
	State   string   `json:"state"`
	Columns []string `json:"columns"`
}

type reference struct {
	Name     string   `json:"name"`
	Parent   string   `json:"parent"`
	From     []string `json:"from"`
	To       []string `json:"to"`
	OnDelete string   `json:"onDelete"`
}

// withView calls fn with the newest definitions, and again if they change meanwhile.
func (s *server) withView(ctx context.Context, fn func(*store.View) error) error {
	if _, err := s.db.Catalog().Refresh(ctx); err != nil {
		return err
	}
	return s.db.Catalog().Do(ctx, fn)
}

// withTable is withView for one table.
func withTable[T any](ctx context.Context, s *server, name string, fn func(*store.View, *schema.Table) (T, error)) (out T, err error) {
	err = s.withView(ctx, func(v *store.View) error {
		t, err := v.Table(name)
		if err == nil {
			out, err = fn(v, t)
		}
		return err
	})
	return out, err
}

func (s *server) schema(ctx context.Context, _ struct{}) (database, error) {
	c := s.db.Conn()
	out := database{
		Address: c.Addr(), Version: c.Version(), Cluster: c.Cluster(), Embedded: c.Embedded(),
		Namespace: s.db.Space().Namespace(), Write: s.Write,
	}
	v, err := s.db.Catalog().Refresh(ctx)
	if err != nil {
		return out, err
	}
	tables := v.Tables()
	out.Tables = make([]table, len(tables))
	var counting sync.WaitGroup
	for i, t := range tables {
		// The counts share their round trips, and a damaged table does not hide the others.
		counting.Go(func() {
			var err error
			out.Tables[i] = describeTable(v, t)
			if out.Tables[i].Rows, err = v.Reader().Count(ctx, t); err != nil {
				out.Tables[i].Problem = err.Error()
			}
		})
	}
	counting.Wait()
	return out, nil
}

func describeTable(v *store.View, t *schema.Table) table {
	out := table{
		Name: t.Name(), Quoted: sqltext.Name(t.Name()), Comment: t.Def.Comment, Layout: string(t.Layout), Partitions: len(t.Tags),
		Expires: t.Def.Options.Expires, Follower: t.Def.Options.Follow, Definition: sqltext.CreateTable(t.Def, 0),
		Templates: placesOf(t, v.Keys(t).Templates()), References: []reference{},
	}
	for i, c := range t.Def.Columns {
		leads := func(ix *schema.Index) bool { return ix.Ready() && ix.Columns[0] == i }
		out.Columns = append(out.Columns, column{
			heading: headingOf(c.Name, c.Type), Quoted: sqltext.Name(c.Name),
			NotNull: c.NotNull, Auto: c.Auto, Default: sqltext.Default(&c), Comment: c.Comment,
			Primary: slices.Contains(t.Key, i), Indexed: leads(t.Primary) || slices.ContainsFunc(t.Indexes, leads), Sortable: sortable(c.Type),
		})
	}
	for _, r := range v.Parents(t) {
		described := reference{Name: r.Name, Parent: r.Parent, From: columnNames(t, r.From), OnDelete: string(r.OnDelete), To: []string{}}
		if r.Owner != nil {
			described.To = columnNames(r.Owner, r.To)
		}
		out.References = append(out.References, described)
	}
	return out
}

func sortable(t value.Type) bool {
	return !slices.Contains([]value.Base{value.TypePoint, value.TypeList, value.TypeJSON, value.TypeBlob}, t.Base)
}

func columnNames(t *schema.Table, positions []int) []string {
	names := make([]string, len(positions))
	for i, position := range positions {
		names[i] = t.Columns[position].Name
	}
	return names
}

func placesOf(t *schema.Table, entries []keys.Entry) []place {
	out := make([]place, len(entries))
	for i, e := range entries {
		out[i] = place{What: e.What, Type: e.Type, Key: escape(e.Key), Member: escape(e.Member), Score: e.Score, Kind: kindOf(e), Columns: []string{}}
		if e.Index != nil {
			out[i].State, out[i].Columns = string(e.Index.State), columnNames(t, e.Index.Columns)
		}
	}
	return out
}

func kindOf(e keys.Entry) string {
	switch {
	case e.Index != nil:
		return string(e.Index.Kind)
	case e.What == "row":
		return e.What
	}
	return "bookkeeping"
}
