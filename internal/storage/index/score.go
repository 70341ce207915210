package index

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// scoreKind is one sorted set of primary keys, scored by keys.Score. It refuses a value
// that would share its score with a neighbor, so that the order of scores is that of values.
var scoreKind = maintainer{kind: schema.Score, access: scoreAccess{}, checkValue: checkScore}

func checkScore(t *schema.Table, ix *schema.Index, v value.Value) error {
	if _, exact := keys.Score(t.Columns[ix.Columns[0]].Type, v); !exact {
		return ScoreError(t, ix, v)
	}
	return nil
}

// ScoreError says that a score index cannot hold a value.
func ScoreError(t *schema.Table, ix *schema.Index, v value.Value) error {
	return fault.New(fault.ErrInvalid, "%s has no exact score; a sorted index can hold it", v.Brief()).
		InIndex(t.Name(), ix.Name)
}

// Score returns the Lua for the score of a stored text, which is false if it has no exact one.
func (c Change) Score(text string) string {
	switch c.Class {
	case keys.ClassFloat:
		return text
	case keys.ClassDate:
		return "score_date(" + text + ")"
	case keys.ClassTime:
		return "score_time(" + text + ")"
	default:
		return "score_number(" + text + ")"
	}
}
