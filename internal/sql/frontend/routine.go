package frontend

// relkey has no triggers, routines or events. Migrations and uninstallers drop theirs
// IF EXISTS, and get the answer that MariaDB gives when there is none.

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// absentRoutine has MariaDB's number for each kind that does not exist.
var absentRoutine = map[string]uint16{"TRIGGER": 1360, "PROCEDURE": 1305, "FUNCTION": 1305, "EVENT": 1305}

func (h heading) dropsRoutineIfExists() bool {
	return h.verb == "DROP" && h.ifExists && h.name != "" && absentRoutine[h.object] != 0
}

func dropAbsentAction(h heading) action {
	return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
		if err := s.Commit(ctx); err != nil {
			return nil, err
		}
		s.note(fault.New(fault.ErrSchema, "%s %s does not exist", h.object, h.name).Numbered(absentRoutine[h.object]))
		return nil, nil
	}
}
