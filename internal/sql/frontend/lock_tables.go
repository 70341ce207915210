package frontend

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// tableLock is one item of LOCK TABLES.
type tableLock struct {
	database, table string
	mode            lock.Mode
}

// lockTables is a LOCK TABLES statement, which the grammar knows only in part.
type lockTables struct {
	items []tableLock
	// patience is nil unless the statement has WAIT or NOWAIT.
	patience *time.Duration
}

// compileLock handles LOCK TABLES and UNLOCK TABLES.
func compileLock(st script.Statement) (*compiled, error) {
	lex := script.NewLexer(st.Text)
	unlocks := lex.Next().Keyword() == "UNLOCK"
	understood := lex.Accept("TABLES") || lex.Accept("TABLE")
	var statement lockTables
	if understood && !unlocks {
		understood = statement.read(&lex)
	}
	if !understood || lex.Peek().Kind != script.End {
		return nil, syntax.AtLine(st, fault.New(fault.ErrInvalid,
			"syntax error: expected LOCK TABLES name READ or WRITE, ..., or UNLOCK TABLES").Numbered(fault.Syntax))
	}
	c := &compiled{run: func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
		if unlocks {
			return nil, s.unlockTables(ctx)
		}
		return nil, s.lockTables(ctx, statement)
	}}
	for _, item := range statement.items {
		c.excludes = c.excludes || item.mode == lock.Exclusive
		if !slices.Contains(c.reach, item.database) {
			c.reach = append(c.reach, item.database)
		}
		if item.database != "" {
			c.databases = append(c.databases, item.database)
		}
	}
	if !unlocks {
		c.sought.table = statement.items[0].table
	}
	return c, nil
}

func (l *lockTables) read(lex *script.Lexer) bool {
	for more := true; more; more = lex.Accept(",") {
		item := tableLock{table: lex.Next().Value()}
		if lex.Accept(".") {
			item.database, item.table = item.table, lex.Next().Value()
		}
		if item.mode = readLockMode(lex); item.mode == "" {
			// An alias changes nothing here.
			lex.Accept("AS")
			lex.Next()
			item.mode = readLockMode(lex)
		}
		if item.mode == "" {
			return false
		}
		l.items = append(l.items, item)
	}
	switch {
	case lex.Accept("NOWAIT"):
		l.patience = new(time.Duration(0))
	case lex.Accept("WAIT"):
		seconds, err := strconv.Atoi(lex.Next().Value())
		l.patience = new(time.Duration(seconds) * time.Second)
		return err == nil
	}
	return true
}

func readLockMode(lex *script.Lexer) lock.Mode {
	switch {
	case lex.Accept("READ"):
		lex.Accept("LOCAL")
		return lock.Shared
	case lex.Accept("WRITE"), lex.Accept("LOW_PRIORITY", "WRITE"):
		lex.Accept("CONCURRENT")
		return lock.Exclusive
	}
	return ""
}

// lockTables commits, gives up the locks of an earlier LOCK TABLES, and waits for its own.
func (s *Session) lockTables(ctx context.Context, statement lockTables) error {
	if err := s.Commit(ctx); err != nil {
		return err
	}
	s.releaseTables(ctx)
	patience := s.settings.seconds("lock_wait_timeout")
	if statement.patience != nil {
		patience = *statement.patience
	}
	view, err := s.engine.db.Catalog().RefreshToWrite(ctx)
	if err != nil {
		return err
	}
	modes, err := s.lockModes(view, statement.items)
	if err != nil {
		return err
	}
	for {
		s.tableLocks, err = takeTables(lock.WithPatience(ctx, patience), view, modes)
		// It has done nothing yet, and so loses nothing by starting again.
		if !errors.Is(err, lock.ErrDeadlock) {
			return err
		}
	}
}

// takeTables locks some tables. As MariaDB does, it then shares the parents of those that are to be written.
func takeTables(ctx context.Context, view *store.View, modes map[*schema.Table]lock.Mode) (*lock.Owner, error) {
	owner, parents := view.NewOwner(), map[*schema.Table]lock.Mode{}
	for _, t := range view.Tables() {
		if modes[t] != lock.Exclusive {
			continue
		}
		for _, r := range view.Parents(t) {
			if r.Owner != nil && modes[r.Owner] == "" {
				parents[r.Owner] = lock.Shared
				owner.Incidental = append(owner.Incidental, view.Keys(r.Owner).Locks())
			}
		}
	}
	err := view.LockTables(ctx, owner, modes)
	if err == nil {
		err = view.LockTables(ctx, owner, parents)
	}
	if err != nil {
		owner.Close(ctx)
		return nil, err
	}
	return owner, nil
}

// lockModes returns the mode for each table or partition that some items name.
func (s *Session) lockModes(view *store.View, items []tableLock) (map[*schema.Table]lock.Mode, error) {
	modes := map[*schema.Table]lock.Mode{}
	for _, item := range items {
		if item.database != "" && item.database != s.databaseName() {
			return nil, syntax.Unsupported("LOCK TABLES over two databases")
		}
		tables, err := tablesBehind(view, s.tableName(item.table))
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			for _, part := range view.Parts(t) {
				if modes[part] != lock.Exclusive {
					modes[part] = item.mode
				}
			}
		}
	}
	return modes, nil
}

// tablesBehind returns a table, or those that a view reads.
func tablesBehind(view *store.View, name string) (tables []*schema.Table, _ error) {
	saved := view.SQLViews()[name]
	if saved == nil {
		t, err := view.Table(name)
		return []*schema.Table{t}, err
	}
	for read := range saved.Reads {
		more, err := tablesBehind(view, read)
		if err != nil {
			return nil, err
		}
		tables = append(tables, more...)
	}
	return tables, nil
}

// unlockTables also commits, if there were any locks.
func (s *Session) unlockTables(ctx context.Context) error {
	if s.tableLocks == nil {
		return nil
	}
	defer s.releaseTables(ctx)
	return s.Commit(ctx)
}

func (s *Session) releaseTables(ctx context.Context) {
	if s.tableLocks != nil {
		s.tableLocks.Close(ctx)
	}
	s.tableLocks = nil
}
