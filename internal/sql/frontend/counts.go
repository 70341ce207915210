package frontend

import (
	"fmt"

	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
)

// counts is what a write tells its client, besides the rows that it has affected.
type counts struct {
	statement                   query.Statement
	matched, records, unchanged int64
	// loaded marks the INSERT of a LOAD DATA.
	loaded bool
}

func countsOf(statement query.Statement, r *exec.Result) counts {
	return counts{statement: statement, matched: r.Matched, records: r.Records, unchanged: r.Unchanged}
}

// WroteRows reports whether the statement was an INSERT, UPDATE, DELETE or the like.
func (r *Result) WroteRows() bool { return r.counts.statement != nil && r.Columns == nil }

// Found is Affected, and also the rows that an update has found and left as they were.
func (r *Result) Found() int64 {
	if _, updates := r.counts.statement.(*query.Update); updates {
		return r.counts.matched
	}
	return r.Affected + r.counts.unchanged
}

// Info returns the line that MySQL adds to the outcome of some writes, or "". With
// found, it is the one for a client that asks for found rows.
func (r *Result) Info(found bool) string {
	n := &r.counts
	switch st := n.statement.(type) {
	case *query.Update:
		return fmt.Sprintf("Rows matched: %d  Changed: %d  Warnings: %d", n.matched, r.Affected, r.Warnings.Count)
	case *query.Insert:
		skipped, replaced := max(0, n.records-r.Affected), max(0, r.Affected+n.unchanged-n.records)
		if n.loaded {
			return fmt.Sprintf("Records: %d  Deleted: %d  Skipped: %d  Warnings: %d", n.records, replaced, skipped, r.Warnings.Count)
		}
		duplicates := replaced
		if st.Ignore {
			duplicates = skipped
		} else if found {
			duplicates += n.unchanged
		}
		if len(st.Rows) > 1 || st.Query != nil {
			return fmt.Sprintf("Records: %d  Duplicates: %d  Warnings: %d", n.records, duplicates, r.Warnings.Count)
		}
	}
	return ""
}
