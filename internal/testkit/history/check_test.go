package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func scan(low, high int64, rows ...Row) Read { return Read{"k", low, high, rows} }

func get(row Row) Read { return Read{"id", row.ID, row.ID, []Row{row}} }

func TestAnomaliesAreRejected(t *testing.T) {
	x, y := Row{1, 1, 1}, Row{2, 2, 1}
	first := Transaction{ID: 1, Writes: []Write{{ID: 1, K: 1}, {ID: 2, K: 2}}}
	moveX, moveY := Write{ID: 1, K: 5, Replaces: 1}, Write{ID: 2, K: 6, Replaces: 1}
	for name, c := range map[string]struct {
		rest []Transaction
		want string
	}{
		"lost update":  {[]Transaction{{ID: 2, Writes: []Write{moveX}}, {ID: 3, Writes: []Write{moveX}}}, "lost update"},
		"aborted read": {[]Transaction{{ID: 2, Reads: []Read{get(Row{1, 1, 9})}}}, "dirty read"},
		"dirty write":  {[]Transaction{{ID: 2, Writes: []Write{{ID: 1, Replaces: 9}}}}, "dirty write"},
		"row twice":    {[]Transaction{{ID: 2, Reads: []Read{scan(1, 1, x, x)}}}, "wrong answer"},
		"row outside":  {[]Transaction{{ID: 2, Reads: []Read{scan(1, 1, x, y)}}}, "wrong answer"},
		"half a write": {[]Transaction{{ID: 2, Reads: []Read{scan(1, 2, x)}}}, "phantom"},
		"write cycle": {[]Transaction{
			{ID: 2, Writes: []Write{moveX, {ID: 2, Replaces: 3}}},
			{ID: 3, Writes: []Write{moveY, {ID: 1, Replaces: 2}}},
		}, "cycle"},
		"read skew": {[]Transaction{
			{ID: 2, Writes: []Write{moveX, moveY}},
			{ID: 3, Reads: []Read{get(x), get(Row{2, 6, 2})}},
		}, "cycle"},
		"write skew": {[]Transaction{
			{ID: 2, Reads: []Read{get(y)}, Writes: []Write{moveX}},
			{ID: 3, Reads: []Read{get(x)}, Writes: []Write{moveY}},
		}, "cycle"},
		"write skew over an empty range": {[]Transaction{
			{ID: 2, Reads: []Read{scan(7, 8)}, Writes: []Write{{ID: 3, K: 7}}},
			{ID: 3, Reads: []Read{scan(7, 8)}, Writes: []Write{{ID: 4, K: 8}}},
		}, "cycle"},
		"a row that moves within the range is skipped": {[]Transaction{
			{ID: 2, Writes: []Write{moveX}},
			{ID: 3, Reads: []Read{scan(1, 9, y)}},
		}, "phantom"},
		"half a delete": {[]Transaction{
			{ID: 2, Writes: []Write{{ID: 1, Replaces: 1, Deletes: true}, moveY}},
			{ID: 3, Reads: []Read{scan(1, 9, y)}},
		}, "phantom"},
		"stale read": {[]Transaction{
			{ID: 2, Writes: []Write{moveX}},
			{ID: 3, After: []int64{2}, Reads: []Read{get(x)}},
		}, "cycle"},
	} {
		if err := Check(append(c.rest, first)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

// serial runs the workload's transactions on a map, one at a time.
func serial(seed uint64) []Transaction {
	w := &Worker{Number: 1, random: rand.New(rand.NewPCG(seed, 0))}
	table := map[int64]Row{}
	var all []Transaction
	for range 200 {
		tx := w.begin()
		for _, read := range w.chooseReads() {
			for _, id := range slices.Sorted(maps.Keys(table)) {
				if read.matches(table[id]) {
					read.Rows = append(read.Rows, table[id])
				}
			}
			tx.Reads = append(tx.Reads, read)
		}
		tx.Writes = w.chooseWrites(tx)
		for _, write := range tx.Writes {
			table[write.ID] = Row{write.ID, write.K, tx.ID}
			if write.Deletes {
				delete(table, write.ID)
			}
		}
		w.acknowledged = []int64{tx.ID}
		all = append(all, *tx)
	}
	return all
}

func TestSerialHistoriesPassUntilARowIsHidden(t *testing.T) {
	for seed := range uint64(5) {
		all := serial(seed)
		unordered := slices.Clone(all)
		slices.Reverse(unordered)
		for i := range unordered {
			unordered[i].After = nil
		}
		for _, h := range [][]Transaction{all, unordered} {
			if err := Check(h); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		late := all[len(all)/2:]
		read := &late[slices.IndexFunc(late, func(tx Transaction) bool { return len(tx.Reads[0].Rows) > 0 })].Reads[0]
		read.Rows = read.Rows[1:]
		if Check(all) == nil {
			t.Errorf("seed %d: a hidden row has gone unnoticed", seed)
		}
	}
}
