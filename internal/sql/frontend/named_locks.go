package frontend

import (
	"context"
	"errors"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/lock"
)

// namedLocks serves a session's calls of GET_LOCK and its family.
type namedLocks struct {
	session *Session
	// names is nil until the first call.
	names *lock.Names
	// answered are the running statement's calls so far. A statement may be run again from
	// its start, as after a change of the schema, and must not take or release anything twice.
	answered []answeredCall
}

type answeredCall struct {
	expr.LockCall
	answer value.Value
}

// startLocker returns the locker for a statement's run.
func (s *Session) startLocker() expr.Locker {
	s.namedLocks.session, s.namedLocks.answered = s, nil
	return &s.namedLocks
}

// Lock implements expr.Locker.
func (l *namedLocks) Lock(ctx context.Context, place int, call expr.LockCall) (value.Value, error) {
	if place < len(l.answered) && l.answered[place].LockCall == call {
		return l.answered[place].answer, nil
	}
	if l.names == nil {
		l.names = l.session.newNames()
	}
	answer, err := l.run(ctx, call)
	if err == nil && place < lock.MaxNames {
		l.answered = append(l.answered[:min(place, len(l.answered))], answeredCall{call, answer})
	}
	return answer, err
}

// newNames gives all databases of a server the same names, as MariaDB does.
func (s *Session) newNames() *lock.Names {
	db := s.engine.db
	if s.host != nil {
		db = s.host.Home().Engine.db
	}
	return lock.NewNames(db.Conn(), db.Space(), uint64(s.client.ID))
}

func (l *namedLocks) run(ctx context.Context, call expr.LockCall) (value.Value, error) {
	switch call.Function {
	case "GET_LOCK":
		err := l.names.Take(lock.WithPatience(ctx, call.Timeout), call.Name)
		if errors.Is(err, lock.ErrTimeout) {
			return value.Bool(false), nil
		}
		return value.Bool(true), err
	case "RELEASE_LOCK":
		return l.release(ctx, call.Name)
	case "RELEASE_ALL_LOCKS":
		return value.Int(int64(l.names.Close(ctx))), nil
	}
	holder, held, err := l.names.Holder(ctx, call.Name)
	switch {
	case call.Function == "IS_FREE_LOCK":
		return value.Bool(!held), err
	case held:
		return value.Uint(holder), err
	}
	return value.Value{}, err
}

// release gives 1, or 0 for another session's lock, or NULL for one that is free.
func (l *namedLocks) release(ctx context.Context, name string) (value.Value, error) {
	released, err := l.names.Release(ctx, name)
	if released || err != nil {
		return value.Bool(released), err
	}
	_, held, err := l.names.Holder(ctx, name)
	if !held {
		return value.Value{}, err
	}
	return value.Bool(false), err
}

func (l *namedLocks) close() {
	if l.names != nil {
		l.names.Close(context.Background())
	}
}
