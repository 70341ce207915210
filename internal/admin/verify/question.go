package verify

import (
	"context"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/storage/store"
)

const (
	// roundSize is how many questions are asked before their answers are followed up.
	roundSize = 500
	// maxTries bounds how often a fix is tried against a row that keeps changing.
	maxTries = 50
	// pageSize is how many keys or members one step of a scan asks for.
	pageSize = 100
)

// question is reads that happen at one moment, and what to make of them.
type question struct {
	store.Inspection
	judge   func(seen []store.Reading) verdict
	verdict verdict
	tries   int
}

type verdict struct {
	problems []Problem
	// fix mends those of the problems that are Repairable.
	fix []store.Command
	// next are asked afterwards, the last first. Any may be nil.
	next []*question
	// mended are asked too if the fix was written.
	mended []*question
}

func ask(judge func(seen []store.Reading) verdict, reads ...store.Command) *question {
	return &question{Inspection: store.Inspection{Reads: reads}, judge: judge}
}

// askPlainly is ask for reads whose replies are small, and that need not be of one moment.
func askPlainly(judge func(seen []store.Reading) verdict, reads ...store.Command) *question {
	q := ask(judge, reads...)
	q.Plain = true
	return q
}

func then(next ...*question) verdict { return verdict{next: next} }

// found is the verdict of one problem, which is repairable if it has a fix.
func found(p Problem, fix ...store.Command) verdict {
	p.Repairable = len(fix) > 0
	return verdict{problems: []Problem{p}, fix: fix}
}

// settle asks questions, and those that they lead to, depth first so that few wait at a time.
func (c *checker) settle(ctx context.Context, pending ...*question) error {
	for len(pending) > 0 {
		from := max(0, len(pending)-roundSize)
		round := slices.DeleteFunc(slices.Clone(pending[from:]), func(q *question) bool { return q == nil })
		slices.SortStableFunc(round, plainFirst)
		looks := make([]*store.Inspection, len(round))
		for i, q := range round {
			q.Fix, looks[i] = nil, &q.Inspection
		}
		asked, err := c.view.Upkeep().LookLeading(ctx, c.table, looks)
		if err != nil {
			return err
		}
		next, err := c.judgeAll(ctx, round[:asked])
		if err == nil && asked < len(round) {
			// Large rows have cut the round short. What follows from them holds them, so it goes first.
			err = c.settle(ctx, next...)
			next = round[asked:]
		}
		if err != nil {
			return err
		}
		pending = slices.Replace(pending, from, len(pending), next...)
	}
	return nil
}

func plainFirst(a, b *question) int {
	switch {
	case a.Plain == b.Plain:
		return 0
	case a.Plain:
		return -1
	}
	return 1
}

// judgeAll deals with the answers to questions, and returns the questions that follow.
func (c *checker) judgeAll(ctx context.Context, round []*question) (next []*question, err error) {
	var fixes []*store.Inspection
	for _, q := range round {
		q.verdict = q.judge(q.Seen)
		if !c.Repair || len(q.verdict.fix) == 0 {
			continue
		}
		if c.Spare == nil || !slices.ContainsFunc(q.verdict.problems, c.Spare) {
			q.Fix, fixes = q.verdict.fix, append(fixes, &q.Inspection)
		}
	}
	// What was mended before a failure must still be told.
	failure := c.view.Upkeep().Mend(ctx, c.table, fixes)
	for _, q := range round {
		if q.tries++; len(q.Fix) > 0 && !q.Mended && q.tries < maxTries {
			next = append(next, q)
			continue
		}
		for _, p := range q.verdict.problems {
			p.Repaired = p.Repairable && q.Mended
			if err := c.report(p); err != nil {
				return nil, err
			}
		}
		next = append(next, q.verdict.next...)
		if q.Mended {
			next = append(next, q.verdict.mended...)
		}
		// Else the first question would keep alive all that it has led to.
		q.verdict, q.Seen = verdict{}, nil
	}
	return next, failure
}

// count returns a scan's COUNT. The embedded engine's cursor is an offset, which
// a repair would shift, so there a scan has one step.
func count(v *store.View) string {
	if v.Conn().Embedded() {
		return "2000000000"
	}
	return strconv.Itoa(pageSize)
}

// members asks a question about each member of a set or sorted set, of about the given size.
func (c *checker) members(command, key, cursor string, size int, each func(member string) *question) *question {
	return c.scan(command, key, cursor, size, func(member, _ string) *question { return each(member) })
}

// scan is members for a hash too, with the score or the value of each.
func (c *checker) scan(command, key, cursor string, size int, each func(member, content string) *question) *question {
	q := ask(func(seen []store.Reading) (v verdict) {
		cells, step := seen[0].Cells, 1
		if command != "SSCAN" {
			step = 2
		}
		if len(cells) > 0 && cells[0].Text != "0" {
			v.next = append(v.next, c.scan(command, key, cells[0].Text, size, each))
		}
		for i := 1; i < len(cells); i += step {
			v.next = append(v.next, each(cells[i].Text, cells[i+step-1].Text))
		}
		return v
	}, store.Command{command, key, cursor, "COUNT", count(c.view)})
	q.Members = min(size, pageSize)
	return q
}
