// Package exec runs logical statements: it has package plan bind them to the current
// tables, keeps the plans, and carries them out on batches of rows. It evaluates a plan's
// paths into index ranges, and leaves the reading of those to package read.
package exec

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/read"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// DefaultMemoryLimit is what a statement may hold in sorts, groups and hash tables
// unless Env says otherwise.
const DefaultMemoryLimit = 256 << 20

// Env is where and how a statement runs.
type Env struct {
	Catalog *catalog.Catalog
	// Objects is nil if only stored tables can be named.
	Objects Objects
	// Temporary has the stored tables that some names stand for. It is never changed.
	Temporary map[string]string
	// Tx is the transaction to read and write in. Without one, each write commits.
	Tx *txn.Tx
	// MemoryLimit is in bytes; 0 means DefaultMemoryLimit.
	MemoryLimit int64
	// NoFullScan refuses, with fault.ErrLimit, a statement that would scan a whole table.
	NoFullScan bool
	// NoForeignKeys skips foreign keys and their actions.
	NoForeignKeys bool
	// KeepZeroID stores a 0 in an AUTO_INCREMENT column instead of generating an id.
	KeepZeroID bool
	Mode       expr.Mode
	// Warnings, if set, receives those of the statement, also while its rows are read.
	Warnings *fault.Warnings
	// Locker, if set, has the named locks of the session.
	Locker expr.Locker
	// LastInsertID is what LAST_INSERT_ID() gives.
	LastInsertID uint64
	// MaxConcat, unless it is 0, is group_concat_max_len.
	MaxConcat int
	// MaxRounds is one more than max_recursive_iterations; 0 means MariaDB's default.
	MaxRounds int
	// Finisher, if set, is told of the outcome.
	Finisher Finisher
	// Client, if set, is the character set from which the statement and its arguments were converted.
	Client *charset.Client
	// Session is set for a statement of a SQL session, and Zone is the time zone of that.
	Session bool
	Zone    value.Zone
	// ownTx is set if Tx serves only this statement, which may therefore commit it.
	ownTx bool
	// TTL is given to each row that is inserted or updated; see store.Op.
	TTL time.Duration
	// Deadlines take its place for the leading rows of an INSERT.
	Deadlines []store.Deadline
}

// Prepared is a statement that can be run many times, also at once.
type Prepared struct {
	statement query.Statement
	explain   *query.Explain
	plans     planCache
	// selects is set for a plain query.
	selects bool
	// shared is set if the arguments stand for literals.
	shared bool
	access txn.Access
	// locking is its own clause, or that of a view.
	locking query.Locking
}

// Prepare sends nothing and checks nothing: a statement is planned when it is first
// run, and again for other tables or other types of arguments.
func Prepare(statement query.Statement) *Prepared {
	p := &Prepared{statement: statement}
	_, p.selects = statement.(*query.Select)
	p.explain, _ = statement.(*query.Explain)
	if p.explain != nil {
		p.statement = p.explain.Statement
	}
	p.locking = lockingOf(p.statement)
	if p.explain == nil || p.explain.Analyze {
		p.access = accessOf(p.statement, p.locking)
	}
	return p
}

func lockingOf(statement query.Statement) query.Locking {
	switch s := statement.(type) {
	case *query.Select:
		return s.Locking
	case *query.Insert:
		return s.Locking
	case *query.Update:
		return s.Locking
	case *query.Delete:
		return s.Locking
	}
	return query.Locking{}
}

func accessOf(statement query.Statement, locking query.Locking) txn.Access {
	// A write skips no row, or it would also miss those that it is to change.
	access := txn.Writing
	if _, selects := statement.(*query.Select); selects {
		access = txn.Access{SkipLocked: locking.SkipLocked}
	}
	switch {
	case locking.Exclusive:
		access.Lock = lock.Exclusive
	case locking.Shared:
		access.Lock = lock.Shared
	}
	return access
}

// Columns checks the statement against the tables without running it, and describes
// its result. That is nil for a write without RETURNING.
func (p *Prepared) Columns(ctx context.Context, env Env, args ...value.Value) (columns []Column, err error) {
	env.NoFullScan = false
	err = env.do(ctx, func(v *store.View) error {
		chosen, err := p.build(env.newRun(ctx, v, args), &env, &sizes{})
		if err == nil {
			columns = chosen.columns
		}
		return err
	})
	if err == nil && p.explain != nil {
		columns = explainColumns
	}
	return columns, err
}

// Run carries the statement out. A write is atomic, also within a transaction. The
// rows of a query may be read as the result is, so ctx must last until it is closed.
func (p *Prepared) Run(ctx context.Context, env Env, args ...value.Value) (result *Result, err error) {
	if p.locking.Patience != nil {
		ctx = lock.WithPatience(ctx, *p.locking.Patience)
	}
	err = env.do(ctx, func(v *store.View) (err error) {
		// Outside a transaction, a plain query needs none, and nor does a write that reads nothing.
		if env.Tx == nil && (p.access.Lock == "" || p.access == txn.Writing) {
			result, err = p.attempt(ctx, env, v, args)
			if !errors.Is(err, read.ErrNeedsTransaction) {
				return err
			}
		}
		return txn.Atomically(ctx, v, env.Tx, p.access, func(tx *txn.Tx) (err error) {
			inTx := env
			inTx.Tx, inTx.ownTx = tx, env.Tx == nil
			result, err = p.attempt(ctx, inTx, v, args)
			return err
		})
	})
	if view, ok := errors.AsType[*viewLocksError](err); ok {
		return p.with(view.needs).Run(ctx, env, args...)
	} else if err != nil {
		return nil, err
	}
	if result.ended && env.Finisher != nil {
		env.Finisher.Finished(result.outcome)
	}
	return result, nil
}

// attempt plans and starts the statement once.
func (p *Prepared) attempt(ctx context.Context, env Env, v *store.View, args []value.Value) (*Result, error) {
	if p.explain != nil {
		r := env.newRun(ctx, v, args)
		defer r.reader.End()
		return p.runExplain(r, env)
	}
	r := env.begin(ctx, p.runFor(&env), v, args)
	r.locking = &p.locking
	chosen, err := p.planFor(r, &env)
	var result *Result
	if err == nil {
		result, err = r.start(chosen, &env)
	}
	if err != nil || result.more == nil {
		r.reader.End()
	}
	// Only now may the result hand the run to another statement.
	if err == nil && r.pooled {
		result.run = r
	}
	return result, err
}

// do calls fn with the tables of the transaction, or with the current ones until
// they prove to be so.
func (env *Env) do(ctx context.Context, fn func(*store.View) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if env.Tx != nil {
		return fn(env.Tx.View())
	}
	return read.UntilNotOutrun(func() error { return env.Catalog.Do(ctx, fn) })
}

func (env *Env) newRun(ctx context.Context, v *store.View, args []value.Value) *run {
	return env.begin(ctx, new(run), v, args)
}

// runFor returns a blank run, with used scratch if the statement keeps no row beyond its result.
func (p *Prepared) runFor(env *Env) *run {
	if !p.selects || env.Tx != nil && (p.access.Lock != "" || env.Tx.Options().Isolation == txn.Serializable) {
		return new(run)
	}
	r, _ := idleRuns.Get().(*run)
	r.pooled = true
	return r
}

func (env *Env) begin(ctx context.Context, r *run, v *store.View, args []value.Value) *run {
	r.ctx, r.view, r.tx, r.memory.limit = ctx, v, env.Tx, env.MemoryLimit
	r.objects, r.readsViews, r.locking = env.Objects, false, nil
	r.reader.Begin(ctx, v, env.Tx, &r.arena, &r.memory)
	r.env = expr.Env{Context: ctx, Args: args, Now: env.Zone.Now(), MaxConcat: env.MaxConcat, Mode: env.Mode}
	r.env.LastInsertID, r.env.Locker = env.LastInsertID, env.Locker
	if env.Tx != nil {
		r.env.Uncommitted = env.Tx
	}
	r.maxRounds, r.finisher = cmp.Or(env.MaxRounds, defaultMaxRounds), env.Finisher
	if r.memory.limit <= 0 {
		r.memory.limit = DefaultMemoryLimit
	}
	return r
}

func (r *run) start(p *prepared, env *Env) (*Result, error) {
	r.width = p.Width
	if env.Mode.FullGroupBy && p.Ungrouped != nil {
		return nil, p.Ungrouped
	}
	r.env.Warnings = env.Warnings
	r.clearWarnings()
	if p.Write != nil {
		return r.write(p, *env)
	}
	r.reader.AllowReplica()
	return r.query(p)
}

// clearWarnings drops those of an earlier attempt.
func (r *run) clearWarnings() {
	if r.env.Warnings != nil {
		*r.env.Warnings = fault.Warnings{}
	}
}
