package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/script"
)

const (
	// namedDuplicates is how many duplicates a refused build names.
	namedDuplicates = 10
	// A build saves its place after firstSave steps, then ever more rarely, but at least every lastSave.
	firstSave, lastSave = 4, 512
)

// Build adds every row after from to an index that writers already keep, and now and
// then passes its place to save, unless that is nil. It may be run again, and beside another run.
func (v Upkeep) Build(ctx context.Context, t *schema.Table, ix *schema.Index, from Bookmarks, save func(Bookmarks) error) error {
	own, err := v.bound(t)
	if err != nil {
		return err
	}
	b := &builder{index: ix, save: save, done: Bookmarks{}, due: firstSave}
	maps.Copy(b.done, from)
	unique := strconv.Itoa(slices.Index(own.uniques, ix) + 1)
	err = v.walkWith(ctx, own, tableScan{routine: script.OpIndex, only: ix, args: []string{unique}, from: from, stepped: b.stepped})
	if len(b.duplicates) > 0 {
		return b.refusal(t)
	}
	return err
}

type builder struct {
	index *schema.Index
	save  func(Bookmarks) error

	mu         sync.Mutex
	done       Bookmarks
	steps, due int
	duplicates []string
}

func (b *builder) stepped(part *table, after string, reply []rueidis.RedisMessage) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	clashes, _ := reply[1].ToArray()
	for pair := range slices.Chunk(clashes, 2) {
		var rows [2]schema.Row
		for i := range rows {
			var err error
			if rows[i], err = part.decodeTexts(&pair[i]); err != nil {
				return err
			}
		}
		b.duplicates = append(b.duplicates, fmt.Sprintf("%s in rows (%s) and (%s)",
			formatValues(rows[1], part.Table.WithoutFlag(b.index)),
			formatValues(rows[0], part.Table.Key), formatValues(rows[1], part.Table.Key)))
	}
	switch {
	case len(b.duplicates) > namedDuplicates:
		return fault.ErrDuplicate
	case len(b.duplicates) > 0 || after == "" || b.save == nil:
		// A place beyond a duplicate would let a later run pass over it.
		return nil
	}
	b.done[part.Table.Part] = []byte(after)
	if b.steps++; b.steps < b.due {
		return nil
	}
	b.due += min(b.due, lastSave)
	return b.save(maps.Clone(b.done))
}

func (b *builder) refusal(t *schema.Table) error {
	list := strings.Join(b.duplicates[:min(len(b.duplicates), namedDuplicates)], ", ")
	if len(b.duplicates) > namedDuplicates {
		list += ", and more; GROUP BY with HAVING COUNT(*) > 1 finds them all"
	}
	return fault.New(fault.ErrDuplicate, "duplicate entry %s", list).InIndex(t.Name(), b.index.Name)
}
