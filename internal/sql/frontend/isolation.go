package frontend

import (
	"context"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/txn"
)

var (
	isolationVariable = systemVariable("tx_isolation")
	// nextIsolation is what SET TRANSACTION sets without SESSION: the level of the next transaction alone.
	nextIsolation = lower.Variable{Name: "tx_isolation_one_shot", System: true}
)

// isolationLevels are the values of tx_isolation. Nothing here reads what is not committed.
var isolationLevels = map[string]txn.Isolation{
	"READ-UNCOMMITTED": txn.ReadCommitted, "READ-COMMITTED": txn.ReadCommitted,
	"REPEATABLE-READ": txn.RepeatableRead, "SERIALIZABLE": txn.Serializable,
}

// defaultIsolation is InnoDB's under a server, whose clients were written for that.
func (s *Session) defaultIsolation() value.Value {
	if s.host != nil {
		return value.Text("REPEATABLE-READ")
	}
	return systemVariables[isolationVariable.Name].initial
}

func isolationName(to value.Value) (value.Value, error) {
	name := strings.ToUpper(to.String())
	if _, known := isolationLevels[name]; !known {
		return to, fault.New(fault.ErrInvalid, "%s is not an isolation level", to.Brief()).Numbered(fault.BadVariableValue)
	}
	return value.Text(name), nil
}

// setNextIsolation runs SET TRANSACTION ISOLATION LEVEL.
func (s *Session) setNextIsolation(to value.Value) error {
	if s.tx != nil {
		return fault.New(fault.ErrInvalid, "the isolation level cannot be changed while a transaction is open").Numbered(1568)
	}
	name, err := isolationName(to)
	if err == nil {
		s.nextLevel = name.String()
	}
	return err
}

// takeIsolation returns the level of a transaction that starts now.
func (s *Session) takeIsolation() txn.Isolation {
	name := s.nextLevel
	if name == "" {
		name = s.settings.text(isolationVariable.Name)
	}
	s.nextLevel = ""
	return isolationLevels[name]
}

// seconds returns a variable that is a time-out.
func (s *settings) seconds(name string) time.Duration {
	const longest = 365 * 24 * 60 * 60
	v, _ := s.get(systemVariable(name))
	return time.Duration(min(max(v.Float64(), 0), longest)) * time.Second
}

// withLocks returns a context that says how long the session waits for a row, and which tables it has locked.
func (s *Session) withLocks(ctx context.Context) context.Context {
	if patience := s.settings.patience; patience != nil {
		ctx = lock.WithPatience(ctx, *patience)
	}
	if s.tableLocks != nil {
		ctx = lock.WithOwner(ctx, s.tableLocks)
	}
	return ctx
}
