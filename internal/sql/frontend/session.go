package frontend

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/lock"
)

// ServerVersion is what VERSION() gives. Libraries choose their dialect by it.
const ServerVersion = "10.11.0-MariaDB-relkey"

// Session is what one MySQL connection is: variables, and at most one
// transaction. It is for one goroutine at a time.
type Session struct {
	engine   *Engine
	settings settings
	tx       *transaction
	// nextLevel, if set, is the isolation level of the next transaction alone.
	nextLevel string
	// tableLocks holds those of LOCK TABLES, or is nil.
	tableLocks *lock.Owner
	// host is nil outside a server.
	host   Host
	client Client
	// database is the name that USE has given. Under a host, selected is that database,
	// and visited is the one that engine belongs to.
	database          string
	selected, visited Database

	lastInsertID uint64
	rowCount     int64
	foundRows    int
	diagnostics  diagnostics
	namedLocks   namedLocks
	// prepared has the statements of PREPARE, by their names in lower case.
	prepared  map[string]*Prepared
	temporary map[*Engine]*temporaries
	// lenient is set for a dump, which may set any variable and name any database.
	lenient bool
	// refusal, if set, is the answer to every statement that writes.
	refusal error
}

// Session starts a session. It does no I/O.
func (e *Engine) Session() *Session {
	// The id is random, so that it tells apart the sessions of all programs.
	client := Client{ID: 1 + rand.Uint32N(math.MaxInt32), User: "root", Address: "localhost"}
	return &Session{engine: e, settings: e.initialSettings(), client: client}
}

// Prepared is a parsed statement of one Session.
type Prepared struct {
	st   script.Statement
	mode syntax.Mode
	*compiled
	// settings is the SET that SET STATEMENT puts before it, or nil.
	settings *Prepared
	// database was selected when it was prepared.
	database string
	// literals is set if what is compiled is the statement's shape.
	literals []value.Value
}

// Params returns the number of placeholders.
func (p *Prepared) Params() int { return p.params - len(p.literals) }

// Run prepares and executes a statement.
func (s *Session) Run(ctx context.Context, st script.Statement, args ...value.Value) (*Result, error) {
	p, err := s.PrepareOnce(st)
	if err != nil {
		return nil, err
	}
	return s.Exec(ctx, p, args...)
}

// Prepare parses a statement. Names are looked up when it is executed.
func (s *Session) Prepare(st script.Statement) (*Prepared, error) {
	key := cacheKey{text: st.Text, mode: s.settings.mode}
	c := s.engine.cached(key)
	if c == nil {
		p, err := s.prepareWithSettings(st)
		if p != nil || err != nil {
			return p, err
		}
		if c, err = compile(st, key.mode, nil); err != nil {
			s.diagnostics.start(true)
			return nil, s.diagnostics.failed(err)
		}
		if c.shared {
			s.engine.remember(key, c)
		}
	}
	return &Prepared{st: st, mode: key.mode, compiled: c, database: s.database}, nil
}

// Exec executes a statement with one argument for each placeholder. Rows are
// read under ctx too. An error names the statement's line.
func (s *Session) Exec(ctx context.Context, p *Prepared, args ...value.Value) (*Result, error) {
	if p.literals != nil {
		return s.execShape(ctx, p, args)
	}
	if s.hasLeft(p) {
		return s.execWherePrepared(ctx, p, args)
	}
	if p.settings != nil {
		return s.execWithSettings(ctx, p, args)
	}
	return s.execInTime(ctx, p, args)
}

func (s *Session) exec(ctx context.Context, p *Prepared, args []value.Value) (*Result, error) {
	if p.indirect != nil {
		return s.execIndirect(ctx, p, args)
	}
	defer s.tidyTemporaries(ctx)
	var result *Result
	s.diagnostics.start(p.usesTables)
	c, args, err := s.bind(ctx, p, args)
	if err == nil {
		result, err = s.run(s.withLocks(ctx), c.run, args)
		s.abortAfter(err)
	} else if p.sought.excuses(err) {
		s.note(err)
		err = nil
	}
	s.rowCount = -1
	if err != nil {
		return nil, syntax.AtLine(p.st, s.diagnostics.failed(s.unmask(err)))
	}
	if result == nil {
		result = &Result{}
	}
	if result.Columns == nil {
		s.rowCount = result.Affected
	}
	s.noteNotices(result.Notices)
	result.Warnings = s.diagnostics.latest
	result.st, s.lastInsertID = p.st, cmp.Or(result.LastInsertID, s.lastInsertID)
	return result, nil
}

// bind goes to a statement's database. It returns the statement as it runs there, and args
// followed by the statement's variables.
func (s *Session) bind(ctx context.Context, p *Prepared, args []value.Value) (*compiled, []value.Value, error) {
	if len(args) != p.params {
		return nil, nil, fault.New(fault.ErrInvalid, "the statement has %d placeholders and got %d arguments", p.params, len(args)).
			Numbered(fault.WrongArguments)
	}
	if p.excludes && s.refusal != nil {
		// Its locks would stop the writes of other programs.
		return nil, nil, s.refusal
	}
	if err := s.enter(ctx, p.compiled); err != nil {
		return nil, nil, err
	}
	c, err := s.placed(ctx, p)
	if err != nil {
		return nil, nil, err
	}
	args = slices.Clip(args)
	for _, variable := range c.variables {
		v, ok := s.variable(variable)
		if !ok && !s.lenient {
			return nil, nil, unknownVariable("the variable @@" + variable.Name)
		}
		args = append(args, v)
	}
	return c, args, nil
}

func (s *Session) variable(v lower.Variable) (value.Value, bool) {
	switch {
	case !v.System:
	case v.Name == "database()":
		return s.selectedName(), true
	case v.Name == "found_rows()":
		return value.Int(int64(s.foundRows)), true
	case v.Name == "row_count()":
		return value.Int(s.rowCount), true
	case v.Name == "last_insert_id", v.Name == "identity":
		return value.Uint(s.lastInsertID), true
	case v.Name == "warning_count":
		return value.Int(int64(s.diagnostics.shown.Count)), true
	case v.Name == "error_count":
		return value.Int(int64(len(s.diagnostics.errors()))), true
	case v.Name == "in_transaction":
		return value.Bool(s.InTransaction()), true
	case v.Name == "read_only":
		return value.Bool(s.refusal != nil), true
	case v.Name == "connection_id()":
		return value.Uint(uint64(s.ID())), true
	case v.Name == "user()", v.Name == "current_user()":
		return s.user(v.Name == "user()"), true
	case v.Name == "collation_database" && s.selected.Collation != "":
		return value.Text(value.CollationByName(s.selected.Collation).String()), true
	case s.host != nil && !s.host.Settings()[v.Name].IsNull():
		return s.host.Settings()[v.Name], true
	}
	return s.settings.get(v)
}

func (s *Session) env() exec.Env {
	return exec.Env{
		Catalog: s.engine.db.Catalog(), Objects: sessionObjects{s}, LastInsertID: s.lastInsertID,
		MaxConcat: s.settings.maxConcat, MaxRounds: s.settings.maxRounds, Finisher: sessionObjects{s},
		Temporary:     s.temporaries().names,
		NoForeignKeys: s.settings.noForeignKeys, KeepZeroID: s.settings.keepZeroID, Zone: s.Zone(),
		Session: true, Mode: s.settings.rules, Warnings: s.diagnostics.latest,
	}
}

// query runs a logical statement in the open transaction, or on its own.
func (s *Session) query(ctx context.Context, p *exec.Prepared, args []value.Value) (*Result, error) {
	env := s.env()
	if s.host != nil {
		env.Client = s.ClientCharset()
	}
	var err error
	if _, inserts := p.Statement().(*query.Insert); inserts {
		if env.Deadlines, err = s.settings.deadlines(); err != nil {
			return nil, err
		}
	}
	if s.tx != nil {
		env.Tx, err = s.tx.open(ctx, env.Catalog)
		if err == nil && changesRows(p.Statement()) {
			err = s.tx.checkOnlyWriter()
		}
		if err != nil {
			return nil, err
		}
	}
	env.Locker = s.startLocker()
	r, err := p.Run(ctx, env, args...)
	if err != nil {
		return nil, err
	}
	return &Result{
		Columns: r.Columns, Database: s.databaseName(), Affected: r.Affected, LastInsertID: r.LastInsertID, InsertID: r.InsertID,
		counts: countsOf(p.Statement(), r), stream: r,
	}, nil
}

// Names returns the columns of each table, for completion.
func (s *Session) Names(ctx context.Context) (map[string][]string, error) {
	view, err := s.engine.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for _, t := range view.Tables() {
		if t.Def.Owner != "" {
			continue
		}
		for _, c := range t.Def.Columns {
			names[t.Name()] = append(names[t.Name()], c.Name)
		}
	}
	return names, nil
}

// Close rolls back the open transaction, if there is one.
func (s *Session) Close() {
	s.Rollback()
	s.releaseTables(context.Background())
	s.namedLocks.close()
	s.closeTemporaries()
}
