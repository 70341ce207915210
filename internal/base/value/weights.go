package value

import (
	_ "embed" // for weights.txt
	"iter"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// weightsFile has one Folding a line, in hexadecimal, from WEIGHT_STRING and
// LOWER of MariaDB 10.11. Key names depend on it, so it must never change.
//
//go:embed weights.txt
var weightsFile string

// Folding is how GeneralCI treats one character.
type Folding struct {
	Rune rune
	// Weight is what Rune compares as; it is its own weight.
	Weight rune
	// Lower stands in key names for all characters of that weight.
	Lower rune
}

// Folds returns, in order, each non-ASCII character that is not its own Weight
// and Lower.
func Folds() iter.Seq[Folding] {
	return func(yield func(Folding) bool) {
		for line := range strings.Lines(weightsFile) {
			field := func(i int) rune {
				n, _ := strconv.ParseUint(line[5*i:5*i+4], 16, 16)
				return rune(n)
			}
			if !yield(Folding{field(0), field(1), field(2)}) {
				return
			}
		}
	}
}

// foldingPages indexes Folds by high and low byte.
var foldingPages = sync.OnceValue(func() *[256]*[256]Folding {
	var pages [256]*[256]Folding
	for f := range Folds() {
		if pages[f.Rune>>8] == nil {
			pages[f.Rune>>8] = new([256]Folding)
		}
		pages[f.Rune>>8][f.Rune&0xFF] = f
	}
	return &pages
})

func foldingOf(r rune) Folding {
	if lower := r | 0x20; 'a' <= lower && lower <= 'z' {
		return Folding{r, lower - 0x20, lower}
	}
	if r >= utf8.RuneSelf && r <= 0xFFFF {
		if page := foldingPages()[r>>8]; page != nil && page[r&0xFF].Rune == r {
			return page[r&0xFF]
		}
	}
	return Folding{r, r, r}
}
