package keys

import (
	"fmt"
	"strings"
	"sync"
)

// slotDigits is the length of the number that steers a tag to a slot.
const slotDigits = 6

// slotNumbers has, for each slot, the lowest number of slotDigits digits that hashes to it.
var slotNumbers = sync.OnceValue(func() *[slots]string {
	var numbers [slots]string
	for n, missing := 0, slots; missing > 0; n++ {
		number := fmt.Sprintf("%0*d", slotDigits, n)
		slot := slotOf(number)
		if numbers[slot] == "" {
			numbers[slot] = number
			missing--
		}
	}
	return &numbers
})

// Beside returns the tag #KIND:{NAMESPACE::NUMBER} that lies in the Cluster slot of
// other. All the tags of a slot get the same one. Its name is empty, as no pattern's is.
func (s Space) Beside(kind string, other Tag) Tag {
	_, hashed, _ := strings.Cut(strings.TrimSuffix(string(other), "}"), "{")
	// A CRC is linear: that of the whole tag is the XOR of those of its two parts,
	// each with zero bytes in place of the other.
	start := slotOf(Escape(s.namespace) + "::" + strings.Repeat("\x00", slotDigits))
	return s.Pattern(kind, "", slotNumbers()[slotOf(hashed)^start])
}
