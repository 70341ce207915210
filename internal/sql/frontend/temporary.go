package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/catalog"
)

// A temporary table is in the catalog under a name of its own, such as t#Q7RZ2WAB4K1, and
// only its session knows it as t. As in MySQL, making or dropping one does not end a
// transaction.

// closeTime is how long a session that ends may take to drop its temporary tables.
const closeTime = 10 * time.Second

// temporaries are a session's temporary tables in one database.
type temporaries struct {
	cat *catalog.Catalog
	// owner is nil while there are none.
	owner *catalog.Owner
	// names has their names in the catalog. Plans keep the map, so it is replaced and never changed.
	names map[string]string
	// dropped are still in the catalog, since the open transaction may have written to them.
	dropped []string
	made    int
}

func (s *Session) temporaries() *temporaries {
	if s.temporary[s.engine] == nil {
		if s.temporary == nil {
			s.temporary = map[*Engine]*temporaries{}
		}
		s.temporary[s.engine] = &temporaries{cat: s.engine.db.Catalog()}
	}
	return s.temporary[s.engine]
}

// tableName returns the catalog's name for what the session calls a table.
func (s *Session) tableName(name string) string {
	if own, ok := s.temporaries().names[name]; ok {
		return own
	}
	return name
}

func (s *Session) isTemporary(name string) bool { return s.tableName(name) != name }

// set gives a name to a table, or with no table frees it.
func (t *temporaries) set(name, table string) {
	names := map[string]string{}
	maps.Copy(names, t.names)
	names[name] = table
	if table == "" {
		delete(names, name)
	}
	t.names = names
}

// create makes a table that has no name in the session yet, and returns the catalog's name for it.
func (t *temporaries) create(ctx context.Context, def schema.Definition, o catalog.Options) (table string, err error) {
	if t.owner == nil {
		t.owner, err = t.cat.NewOwner(ctx)
		if err != nil {
			return "", err
		}
	}
	t.made++
	table = fmt.Sprintf("%.48s#%s%d", def.Name, t.owner.Token, t.made)
	def = def.Clone()
	for i, fk := range def.ForeignKeys {
		if fk.Parent == def.Name {
			def.ForeignKeys[i].Parent = table
		}
	}
	def.Name, def.Owner = table, t.owner.Token
	return table, t.cat.Create(ctx, def, o)
}

func (t *temporaries) drop(name string) {
	t.dropped = append(t.dropped, t.names[name])
	t.set(name, "")
}

// tidy removes the dropped tables, and gives the lease up after the last. What it cannot
// remove, other clients do once that has gone.
func (t *temporaries) tidy(ctx context.Context) {
	for _, table := range t.dropped {
		_ = t.cat.Drop(ctx, []string{table}, catalog.Options{})
	}
	t.dropped = nil
	if t.owner != nil && len(t.names) == 0 {
		t.owner.Release()
		t.owner = nil
	}
}

// tidyTemporaries does nothing inside a transaction.
func (s *Session) tidyTemporaries(ctx context.Context) {
	if s.InTransaction() {
		return
	}
	for _, t := range s.temporary {
		t.tidy(ctx)
	}
}

// unmask makes an error name a temporary table as its session does.
func (s *Session) unmask(err error) error {
	placed, ok := errors.AsType[*fault.Error](err)
	if own := s.temporary[s.engine]; ok && own != nil && own.owner != nil {
		if name, _, found := strings.Cut(placed.Table, "#"+own.owner.Token); found {
			unmasked := *placed
			return unmasked.InTable(name)
		}
	}
	return err
}

func (s *Session) closeTemporaries() {
	for _, t := range s.temporary {
		t.dropped, t.names = slices.AppendSeq(t.dropped, maps.Values(t.names)), nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	s.tidyTemporaries(ctx)
}

func checkTemporary(def *schema.Definition) error {
	switch {
	case len(def.ForeignKeys) > 0:
		return fault.New(fault.ErrInvalid, "a temporary table cannot have a foreign key").InTable(def.Name).Numbered(1005)
	case def.Partitioning != nil:
		return fault.New(fault.ErrInvalid, "a temporary table cannot have partitions").InTable(def.Name).Numbered(1478)
	case def.Options.Row != "" || def.Options.Seq != "":
		return syntax.Unsupported("a key template in a temporary table")
	}
	return nil
}

// createTemporary makes a temporary table, and has fill, which may be nil, put rows in it.
func (d *definer) createTemporary(ctx context.Context, st *CreateTable, def schema.Definition, fill filler) error {
	s, own := d.session, d.session.temporaries()
	exists := s.isTemporary(def.Name)
	switch _, err := schema.Resolve(def); {
	case exists && st.IfNotExists:
		d.note(catalog.ExistsError(def.Name))
		return nil
	case exists && !st.Replace:
		return catalog.ExistsError(def.Name)
	case err != nil:
		return err
	}
	if err := checkTemporary(&def); err != nil {
		return err
	}
	table, err := own.create(ctx, def, d.options)
	if err == nil {
		err = s.includeInTransaction(ctx, table)
	}
	if err == nil && fill != nil {
		err = fill(table)
	}
	if err != nil {
		own.dropped = append(own.dropped, table)
		return err
	}
	if exists {
		own.drop(def.Name)
	}
	own.set(def.Name, table)
	return nil
}

// includeInTransaction lets the open transaction see a table that is newer than it.
func (s *Session) includeInTransaction(ctx context.Context, table string) error {
	if s.tx == nil || s.tx.tx == nil {
		return nil
	}
	tx, err := s.tx.open(ctx, s.engine.db.Catalog())
	if err != nil {
		return err
	}
	later, err := s.engine.db.Catalog().Refresh(ctx)
	if err != nil {
		return err
	}
	return tx.Include(later, table)
}

// dropTemporaries drops the temporary tables among those named, and returns the other names.
func (s *Session) dropTemporaries(names []string) (others []string) {
	for _, name := range names {
		if s.isTemporary(name) {
			s.temporaries().drop(name)
		} else {
			others = append(others, name)
		}
	}
	return others
}

func (d *definer) alterTemporary(ctx context.Context, st *AlterTable) error {
	own, name := d.session.temporaries(), st.Table
	table := own.names[st.Table]
	err := d.cat.Alter(ctx, table, d.options, func(def *schema.Definition) error {
		def.Name = st.Table
		if err := cmp.Or(st.Apply(def), checkTemporary(def)); err != nil {
			return err
		}
		name, def.Name = def.Name, table
		if name != st.Table && d.session.isTemporary(name) {
			return catalog.ExistsError(name)
		}
		return nil
	})
	if err == nil {
		own.set(st.Table, "")
		own.set(name, table)
	}
	return err
}

// rename renames temporary tables in the session, and all else in the catalog.
func (d *definer) rename(ctx context.Context, pairs [][2]string) error {
	own := d.session.temporaries()
	next := temporaries{names: own.names}
	var stored []catalog.Renaming
	for _, pair := range pairs {
		switch table := next.names[pair[0]]; {
		case table == "":
			stored = append(stored, catalog.Renaming{From: pair[0], To: pair[1]})
		case next.names[pair[1]] != "":
			return catalog.ExistsError(pair[1])
		default:
			next.set(pair[0], "")
			next.set(pair[1], table)
		}
	}
	if err := d.cat.Rename(ctx, stored...); err != nil {
		return err
	}
	own.names = next.names
	return nil
}
