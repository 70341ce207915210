package expr

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Match is MATCH (Columns) AGAINST (Against [IN BOOLEAN MODE]). It gives a row's relevance.
type Match struct {
	Columns []Expr
	Against Expr
	Boolean bool

	// The planner sets Query, which is Against as the columns' key reads it. Where more than
	// truth matters, it adds Counts: the rows of the table, then those of each of Weighed.
	Query   *fulltext.Query
	Weighed []string
	Counts  []Expr
	// It also sets the table of the columns, and the row's primary key there.
	Table *schema.Table
	Key   []Expr
}

// Uncommitted knows the rows whose words are not in their FULLTEXT keys yet.
type Uncommitted interface {
	Unindexed(t *schema.Table, key schema.Row) bool
}

func (e *Match) String() string {
	return "MATCH " + listSQL(e.Columns) + " AGAINST (" + e.Against.String() + keyword(e.Boolean, " IN BOOLEAN MODE") + ")"
}

func (e *Match) mapOperands(f func(Expr) Expr) Expr {
	return &Match{mapAll(e.Columns, f), f(e.Against), e.Boolean, e.Query, e.Weighed, mapAll(e.Counts, f), e.Table, mapAll(e.Key, f)}
}

// wordWork is what searching a byte of text costs, as Env.Spend counts.
const wordWork = 16

func (c *compilation) match(e *Match) (*Compiled, error) {
	if e.Query == nil {
		return nil, fault.New(fault.ErrInvalid, "%s is not allowed here", e)
	}
	columns, err := c.compileAll(e.Columns...)
	if err != nil {
		return nil, err
	}
	counts, err := c.compileAll(e.Counts...)
	if err != nil {
		return nil, err
	}
	key, err := c.compileAll(e.Key...)
	if err != nil {
		return nil, err
	}
	for i, x := range key {
		key[i] = x.timestamp()
	}
	weigh := remembered(true, func(env *Env, row []value.Value) (map[string]float64, error) {
		weights := map[string]float64{}
		numbers, err := evalEach(counts, env, row)
		for i := 1; i < len(numbers); i++ {
			weights[e.Weighed[i-1]] = fulltext.Weight(numbers[i].Float64(), numbers[0].Float64())
		}
		return weights, err
	})
	return Computed(Info{Type: doubleType, NotNull: true}, func(env *Env, row []value.Value) (value.Value, error) {
		texts, err := searchedTexts(columns, env, row)
		if err != nil || len(texts) == 0 {
			return value.Float(0), err
		}
		if env.Uncommitted != nil {
			values, err := evalEach(key, env, row)
			if err != nil || env.Uncommitted.Unindexed(e.Table, values) {
				return value.Float(0), err
			}
		}
		weights, err := weigh(env, row)
		return value.Float(e.Query.Rank(texts, weights)), err
	}), nil
}

func searchedTexts(columns []*Compiled, env *Env, row []value.Value) ([]string, error) {
	values, err := evalEach(columns, env, row)
	var texts []string
	for i := 0; err == nil && i < len(values); i++ {
		if !values[i].IsNull() {
			texts = append(texts, values[i].String())
			err = env.Spend(wordWork * values[i].Size())
		}
	}
	return texts, err
}

func evalEach(list []*Compiled, env *Env, row []value.Value) ([]value.Value, error) {
	values := make([]value.Value, len(list))
	for i, x := range list {
		var err error
		values[i], err = x.Eval(env, row)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}
