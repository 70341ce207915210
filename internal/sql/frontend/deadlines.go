package frontend

import (
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

// deadlines returns those that an export has given to the rows of its next INSERT, if any.
func (s *settings) deadlines() ([]store.Deadline, error) {
	listed, _ := s.get(lower.Variable{Name: sqltext.DeadlinesVariable})
	if listed.IsNull() {
		return nil, nil
	}
	return sqltext.ParseDeadlines(listed.String())
}

// Deadlines returns those of the leading rows, if the dump has given any.
func (in *Insert) Deadlines() ([]store.Deadline, error) { return in.settings.deadlines() }
