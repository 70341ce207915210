package mysqlserver

import (
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/sql/frontend"
)

// The kinds of change that an OK packet can report.
const (
	trackedVariable = 0
	trackedDatabase = 1
)

// tracker is what a client has been told of its session. Drivers follow the selected
// database and the character set by it.
type tracker struct {
	database  string
	variables map[string]string
}

// changes returns what has changed since the last call, as an OK packet has it.
func (t *tracker) changes(session *frontend.Session) []byte {
	var b []byte
	variables := session.Tracked()
	if !maps.Equal(variables, t.variables) {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if told, ok := t.variables[name]; !ok || told != variables[name] {
				b = appendCounted(append(b, trackedVariable), appendCounted(appendCounted(nil, name), variables[name]))
			}
		}
	}
	if session.Database() != t.database {
		b = appendCounted(append(b, trackedDatabase), appendCounted(nil, session.Database()))
	}
	t.database, t.variables = session.Database(), variables
	return b
}
