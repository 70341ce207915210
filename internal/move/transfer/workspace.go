package transfer

import (
	"context"
	"net/url"
	"reflect"
	"slices"

	_ "github.com/relkey/relkey/embedded" // The workspace is a mem: database.
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// The workspace is in memory, and takes no more than this from the spool and from Redis.
const (
	workspaceRows  = 250_000
	workspaceBytes = 64 << 20
)

// workspaceMemory bounds those with their indexes, and with all that statements add.
var workspaceMemory int64 = 512 << 20

// workspace is the mysql.Workspace of an import. Nothing in it reaches Redis before the
// script has ended, when its rows go back to the stage. Until then a staged table that it
// holds has only the rows that were read since the last statement.
type workspace struct {
	im     *importer
	db     *core.DB
	engine *frontend.Engine
	held   []*heldTable
	// rows and bytes count what has been brought in.
	rows, bytes int64
	// chosen is how much of affordableRows is spent, and unaffordable has the tables that Affords has refused.
	chosen       int64
	unaffordable map[*stage.Table]bool
	// ledgers has the keys of the tables that an INSERT IGNORE has needed.
	ledgers map[*stage.Table]*ledger
	// outgrown ends when the workspace has passed workspaceMemory.
	outgrown context.Context
}

type heldTable struct {
	*stage.Table
	// own is its definition in the workspace.
	own schema.Definition
	// base sums up the live rows that it began with, or is nil.
	base *rowSum
}

var unchecked = catalog.Options{Unchecked: true}

func (im *importer) openWorkspace(ctx context.Context) (*workspace, error) {
	db, err := core.Open(ctx, "mem:?time_zone="+url.PathEscape(im.set.Zone.String()), core.Options{})
	if err != nil {
		return nil, err
	}
	outgrown, exceeded := context.WithCancel(context.Background())
	db.Conn().Engine().Limit(workspaceMemory, exceeded)
	return &workspace{
		im: im, db: db, engine: frontend.NewEngine(db), outgrown: outgrown,
		unaffordable: map[*stage.Table]bool{}, ledgers: map[*stage.Table]*ledger{},
	}, nil
}

// bounded calls run with a context that ends if the workspace outgrows its memory, even within a statement.
func (w *workspace) bounded(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.outgrown, cancel)()
	err := run(ctx)
	if w.outgrown.Err() != nil {
		return fault.New(fault.ErrLimit, "import runs a script's statements in memory, and their tables have grown beyond %d MiB; "+
			"run the whole script with relkey sql -f", workspaceMemory>>20)
	}
	return err
}

func (w *workspace) Engine() *frontend.Engine { return w.engine }

func (w *workspace) position(t *stage.Table) int {
	return slices.IndexFunc(w.held, func(h *heldTable) bool { return h.Table == t })
}

func (w *workspace) Holds(t *stage.Table) bool { return w.position(t) >= 0 }

func (w *workspace) Find(name stage.Name) *stage.Table {
	if t := w.im.set.Find(name); t != nil || !w.im.Filter.Selects(name) {
		return t
	}
	t, _ := w.im.set.Target(name) // The caller knows of the missing table.
	if t != nil {
		t.OnlyRead = true
	}
	return t
}

func (w *workspace) Appends(name stage.Name) bool {
	return (w.im.Existing == Append || w.im.Existing == Upsert) && w.im.live(name.Table) != nil
}

func (w *workspace) Upserts() bool { return w.im.Existing == Upsert }

// hidesRows reports whether the import adds to a table whose rows the script's statements do not see.
func (w *workspace) hidesRows(t *stage.Table) bool { return !t.Borrowed && w.Appends(t.Name) }

// continues reports whether the script's statements see the rows that a table has in Redis.
func (w *workspace) continues(t *stage.Table) bool {
	return t.Borrowed && !t.Dropped && (w.im.Existing != Replace || t.OnlyRead)
}

func (w *workspace) NextID(ctx context.Context, t *stage.Table) (next uint64, err error) {
	if !w.continues(t) {
		return 0, nil
	}
	err = w.im.db.Catalog().WithTable(ctx, t.Def.Name, func(v *store.View, live *schema.Table) (err error) {
		if live.Auto() >= 0 {
			next, err = v.Reader().NextID(ctx, live)
		}
		return err
	})
	return next, err
}

// cannotRun refuses a script for the sake of one table.
func cannotRun(t *stage.Table, kind error, why string) error {
	return fault.New(kind, "import cannot run a statement that needs this table, since %s; "+
		"run the whole script with relkey sql -f", why).InTable(t.Def.Name)
}

const fromSheets = "a CSV or JSON file of the same import has filled it"

func awaitsInference(t *stage.Table) bool {
	return slices.ContainsFunc(t.Shapes(), func(shape *stage.Shape) bool { return shape.Inferred })
}

func hasDeadlines(t *stage.Table) bool {
	return slices.ContainsFunc(t.Shapes(), func(shape *stage.Shape) bool { return shape.Expiring })
}

// obstacle says why a table cannot be held, or is empty.
func (w *workspace) obstacle(t *stage.Table) string {
	namesake := func(other *stage.Table) bool { return other != t && other.Name.Table == t.Name.Table }
	switch {
	case awaitsInference(t):
		return fromSheets
	case len(t.Omitted()) > 0:
		return "--exclude-columns leaves out some of its values"
	case slices.ContainsFunc(w.im.set.Tables(), namesake):
		return "two databases have its name"
	}
	return ""
}

func (w *workspace) Hold(ctx context.Context, t *stage.Table) error {
	if w.Holds(t) {
		return nil
	}
	if why := w.obstacle(t); why != "" {
		return cannotRun(t, fault.ErrUnsupported, why)
	}
	def := t.Def.Clone()
	def.Partitioning, def.Options.Follow = nil, ""
	next, err := w.NextID(ctx, t)
	if err != nil {
		return err
	}
	if err := w.db.Catalog().Create(ctx, def, catalog.Options{Unchecked: true, NextID: next}); err != nil {
		return err
	}
	own, err := w.table(ctx, def.Name)
	if err != nil {
		return err
	}
	t.NextID = max(t.NextID, next)
	h := &heldTable{Table: t, own: own.Def}
	w.held = append(w.held, h)
	if !w.continues(t) {
		return nil
	}
	return w.copyLive(ctx, h, own)
}

func (w *workspace) table(ctx context.Context, name string) (*schema.Table, error) {
	v, err := w.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return v.Table(name)
}

func (w *workspace) copyLive(ctx context.Context, h *heldTable, own *schema.Table) error {
	if h.Altered {
		return cannotRun(h.Table, fault.ErrUnsupported, "it exists, and the script has altered it")
	}
	v, err := w.im.db.Catalog().Refresh(ctx)
	if err != nil {
		return err
	}
	live, err := v.Table(h.Def.Name)
	if err != nil {
		return err
	}
	count, err := v.Reader().Count(ctx, live)
	if err != nil {
		return err
	}
	if err := w.spend(h.Table, count, 0); err != nil {
		return err
	}
	copied := w.im.set.Scratch(own.Def)
	defer copied.Clear()
	sum, err := stageRows(ctx, v, live, copied)
	if err != nil {
		return err
	}
	h.base = &sum
	if err := w.spend(h.Table, 0, copied.Size()); err != nil {
		return err
	}
	return w.write(ctx, copied, Append)
}

func (w *workspace) spend(t *stage.Table, rows, bytes int64) error {
	w.rows, w.bytes = w.rows+rows, w.bytes+bytes
	if w.rows > workspaceRows || w.bytes > workspaceBytes {
		return cannotRun(t, fault.ErrLimit, "it holds at most 250,000 rows and 64 MiB in memory for that")
	}
	return nil
}

// write moves staged rows into the workspace, as an import into a table that exists would.
func (w *workspace) write(ctx context.Context, t *stage.Table, mode Mode) error {
	own, err := w.table(ctx, t.Def.Name)
	if err != nil {
		return err
	}
	into := &importer{db: w.db, bad: w.im.bad, Options: Options{Existing: mode, SkipBad: w.im.SkipBad, AllowOrphans: true}}
	j := &job{TableSummary: TableSummary{Table: own, Action: Increase}, source: t, def: own.Def}
	c, err := newConverter(t, own, w.im.bad.reject)
	if err != nil {
		return err
	}
	out, progress := into.liveWriter(j, c), Progress{Step: "loading " + own.Name() + " for a statement", Total: t.Count()}
	for batch, err := range c.batches(t) {
		if err == nil {
			err = w.im.report(ctx, progress)
		}
		if err == nil {
			err = out.send(ctx, batch)
		}
		if err != nil {
			return err
		}
		progress.Done += int64(len(batch))
	}
	t.Reset()
	return nil
}

func (w *workspace) Forget(ctx context.Context, t *stage.Table) error {
	delete(w.ledgers, t)
	at := w.position(t)
	if at < 0 {
		return nil
	}
	w.held = slices.Delete(w.held, at, at+1)
	return w.db.Catalog().Drop(ctx, []string{t.Def.Name}, unchecked)
}

func (w *workspace) Prepare(ctx context.Context, writes bool) error {
	if writes {
		if err := w.holdRelatives(ctx); err != nil {
			return err
		}
	}
	for _, h := range w.held {
		if awaitsInference(h.Table) {
			return cannotRun(h.Table, fault.ErrUnsupported, fromSheets)
		}
		if err := w.catchUp(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

// catchUp moves in the rows that have been read since the last statement.
func (w *workspace) catchUp(ctx context.Context, h *heldTable) error {
	if hasDeadlines(h.Table) {
		return cannotRun(h.Table, fault.ErrUnsupported, "its rows would lose their deadlines")
	}
	if err := w.spend(h.Table, h.Count(), h.Size()); err != nil {
		return err
	}
	delete(w.ledgers, h.Table)
	mode := Append
	if h.base != nil && w.im.Existing == Upsert {
		mode = Upsert
	}
	if h.Count() > 0 {
		if err := w.write(ctx, h.Table, mode); err != nil {
			return err
		}
	}
	return w.db.Catalog().WithTable(ctx, h.Def.Name, func(v *store.View, own *schema.Table) error {
		if own.Auto() < 0 || h.NextID <= 1 {
			return nil
		}
		return v.Writer().RaiseNextID(ctx, own, h.NextID)
	})
}

func (w *workspace) Observe(ctx context.Context, database string) (created []*stage.Table, err error) {
	v, err := w.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	before := w.held
	w.held = nil
	for _, h := range before {
		at := slices.IndexFunc(v.Tables(), func(own *schema.Table) bool { return own.Def.Stored == h.own.Stored })
		if at < 0 {
			at = slices.IndexFunc(v.Tables(), func(own *schema.Table) bool { return own.Name() == h.own.Name })
		}
		if err := w.follow(v, h, at); err != nil {
			return nil, err
		}
	}
	for _, own := range v.Tables() {
		temporary := own.Def.Owner != ""
		if temporary || slices.ContainsFunc(w.held, func(h *heldTable) bool { return h.own.Name == own.Name() }) {
			continue
		}
		t, err := w.im.set.Define(stage.Name{Schema: database, Table: own.Name()}, Bare(&own.Def))
		if err != nil {
			return nil, err
		}
		created, w.held = append(created, t), append(w.held, &heldTable{Table: t, own: own.Def})
	}
	for _, h := range w.held {
		if own, _ := v.Table(h.own.Name); own.Auto() >= 0 {
			h.NextID, err = v.Reader().NextID(ctx, own)
		}
		if err != nil {
			return nil, err
		}
	}
	return created, nil
}

// follow gives a staged table the definition of the table at a position of the view, or
// with -1 removes it.
func (w *workspace) follow(v *store.View, h *heldTable, at int) error {
	changed := at < 0 || !reflect.DeepEqual(v.Tables()[at].Def, h.own)
	switch {
	case changed && h.Borrowed:
		return cannotRun(h.Table, fault.ErrUnsupported, "it exists, and the script changes its definition")
	case at < 0:
		w.im.set.Remove(h.Table)
		return nil
	case changed:
		h.own = v.Tables()[at].Def
		def := Bare(&h.own)
		def.Partitioning = h.Def.Partitioning
		h.Def, h.Name.Table = def, def.Name
		h.Reset()
	}
	w.held = append(w.held, h)
	return nil
}

// release stages the rows of the held tables again, once the script has ended.
func (w *workspace) release(ctx context.Context) error {
	for _, h := range w.held {
		// The rows that no statement has needed stay where they are. But those of a table
		// that exists have no ids yet, and only the workspace knows the next.
		if h.Borrowed && h.Count() <= affordableRows {
			if err := w.catchUp(ctx, h); err != nil {
				return err
			}
		}
		if err := h.Prepend(func() error { return w.restage(ctx, h) }); err != nil {
			return err
		}
	}
	for _, t := range slices.Clone(w.im.set.Tables()) {
		if t.OnlyRead && t.Count() == 0 || !t.Borrowed && !w.im.set.Wants(t.Name) {
			w.im.set.Remove(t)
		}
	}
	return nil
}

// restage adds the rows of a held table to the staged one, unless they are the live rows unchanged.
func (w *workspace) restage(ctx context.Context, h *heldTable) error {
	var sum rowSum
	err := w.db.Catalog().WithTable(ctx, h.Def.Name, func(v *store.View, own *schema.Table) (err error) {
		h.Clear()
		sum, err = stageRows(ctx, v, own, h.Table)
		return err
	})
	switch {
	case err != nil, h.base == nil:
	case sum == *h.base:
		h.Clear()
	case h.Def.Options.Expires:
		return cannotRun(h.Table, fault.ErrUnsupported, "it exists, and its rows would lose their deadlines")
	default:
		h.OnlyRead, w.im.rewritten[h.Table] = false, h.base
	}
	return err
}
