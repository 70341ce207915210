package web

import (
	"cmp"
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
	Command   string  `json:"command"`
	Tables    []table `json:"tables"`
	Views     []view  `json:"views"`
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
	Checks     []check     `json:"checks"`
	Definition string      `json:"definition"`
}

type check struct {
	Name      string `json:"name"`
	Condition string `json:"condition"`
}

type column struct {
	heading
	Quoted  string `json:"quoted"`
	NotNull bool   `json:"notNull"`
	Auto    bool   `json:"auto"`
	Default string `json:"default"`
	Comment string `json:"comment"`
	Primary bool   `json:"primary"`
	// Binary says that its values are shown and typed in hexadecimal.
	Binary bool `json:"binary"`
	// Generated is the expression that computes it.
	Generated string `json:"generated"`
	// Unique is set if no two rows share its value. Finds is the most that an index does
	// for a condition on this column alone: "range", which includes order, "equality", "distance" or nothing.
	Unique   bool   `json:"unique"`
	Finds    string `json:"finds"`
	Sortable bool   `json:"sortable"`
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
	OnUpdate string   `json:"onUpdate"`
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
		Namespace: s.db.Space().Namespace(), Write: s.Write, Command: cmp.Or(s.Command, "relkey"),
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
	out.Views, err = s.views(ctx)
	counting.Wait()
	return out, err
}

func describeTable(v *store.View, t *schema.Table) table {
	out := table{
		Name: t.Name(), Quoted: sqltext.Name(t.Name()), Comment: t.Def.Comment, Layout: string(t.Layout), Partitions: len(t.Tags),
		Expires: t.Def.Options.Expires, Follower: t.Def.Options.Follow, Definition: sqltext.CreateTable(t.Def, 0),
		Templates: placesOf(t, v.Keys(t).Templates()), References: []reference{}, Columns: columnsOf(t), Checks: []check{},
	}
	for _, c := range t.Def.Columns {
		if c.Check != nil {
			out.Checks = append(out.Checks, check{c.Name, c.Check.Text})
		}
	}
	for _, c := range t.Def.Checks {
		out.Checks = append(out.Checks, check{c.Name, c.Condition.Text})
	}
	for _, r := range v.Parents(t) {
		described := reference{
			Name: r.Name, Parent: r.Parent, From: columnNames(t, r.From), To: []string{}, OnDelete: string(r.OnDelete), OnUpdate: string(r.OnUpdate),
		}
		if r.Owner != nil {
			described.To = columnNames(r.Owner, r.To)
		}
		out.References = append(out.References, described)
	}
	return out
}

func columnsOf(t *schema.Table) (out []column) {
	for i, c := range t.Def.Columns {
		described := column{
			heading: headingOf(c.Name, c.Type), Quoted: sqltext.Name(c.Name), NotNull: c.NotNull, Auto: c.Auto,
			Default: sqltext.Default(&c), Comment: c.Comment, Primary: slices.Contains(t.Key, i),
			Binary: c.Type.Kind() == value.KindBytes, Sortable: sortable(c.Type),
		}
		if c.Generated != nil {
			described.Generated = c.Generated.Text
		}
		described.Finds, described.Unique = indexingOf(t, i)
		out = append(out, described)
	}
	return out
}

func indexingOf(t *schema.Table, column int) (finds string, unique bool) {
	for _, ix := range append([]*schema.Index{t.Primary}, t.Indexes...) {
		if !ix.Ready() || ix.Columns[0] != column {
			continue
		}
		switch traits := ix.Traits(); {
		case traits.Ordered():
			finds = "range"
		case traits.Order == schema.ByLocation:
			finds = "distance"
		case len(ix.Columns) == 1:
			finds, unique = cmp.Or(finds, "equality"), unique || traits.Unique
		}
	}
	return finds, unique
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
