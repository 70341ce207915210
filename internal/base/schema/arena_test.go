package schema_test

import (
	"slices"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
)

func TestSlabGivesSeparateZeroSlices(t *testing.T) {
	var slab schema.Slab[int]
	for _, sizes := range [][]int{{3, 0, 4}, {3, 0, 4}, {5, 8, 1, 9}, {5000, 1}, {1000, 1047, 1, 2}, {1000, 1000}} {
		var taken [][]int
		for i, n := range sizes {
			got := slab.Take(n)
			if got == nil || cap(got) != n || !slices.Equal(got, make([]int, n)) {
				t.Fatalf("of %v, slice %d has room for %d, or is not %d zeros", sizes, i, cap(got), n)
			}
			copy(got, slices.Repeat([]int{i + 1}, n))
			taken = append(taken, got)
		}
		for i, got := range taken {
			if !slices.Equal(got, slices.Repeat([]int{i + 1}, sizes[i])) {
				t.Fatalf("of %v, slice %d was overwritten", sizes, i)
			}
		}
		slab.Reset()
	}
	if n := testing.AllocsPerRun(10, func() { slab.Take(100)[0] = 1; slab.Reset() }); n != 0 {
		t.Errorf("a slab that has grown allocates %v times", n)
	}
}
