package lower

import (
	"time"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/query"
)

// noteLocking takes in a FOR UPDATE or LOCK IN SHARE MODE. Wherever it stands, it applies to the whole statement.
func (l *Lowering) noteLocking(info *ast.SelectLockInfo) {
	switch info.LockType {
	case ast.SelectLockNone:
		return
	case ast.SelectLockForShare, ast.SelectLockForShareNoWait, ast.SelectLockForShareSkipLocked:
		l.locking.Shared = true
	default:
		l.locking.Exclusive = true
	}
	switch info.LockType {
	case ast.SelectLockForUpdateSkipLocked, ast.SelectLockForShareSkipLocked:
		l.locking.SkipLocked = true
	case ast.SelectLockForUpdateNoWait, ast.SelectLockForShareNoWait, ast.SelectLockForUpdateWaitN:
		l.locking.Patience = new(time.Duration(min(info.WaitSec, 1<<30)) * time.Second)
	default:
	}
}

// Locked gives an outermost query the locking that was met in it.
func (l *Lowering) Locked(s *query.Select) *query.Select {
	if s != nil {
		s.Locking = l.locking
	}
	return s
}
