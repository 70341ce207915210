package resident

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Mode says when tables become resident.
type Mode string

// The modes.
const (
	// Auto loads a table in the background once queries have read enough of it. So does the empty Mode.
	Auto Mode = "auto"
	// Always has the first query that reads a table load it.
	Always Mode = "always"
	Off    Mode = "off"
)

// Options say which tables may be resident. The zero value is ready to use.
type Options struct {
	Mode Mode
	// Memory is the budget in bytes; 0 means DefaultMemory.
	Memory int64
	// Adopted promises that no other program writes the keys of adopted tables.
	Adopted bool
}

// Budget is the memory that the resident tables of a connection share, whatever their namespaces.
type Budget struct {
	options Options
	used    atomic.Int64

	mu       sync.Mutex
	resident map[*Table]bool
}

// NewBudget returns a budget of which nothing is used.
func NewBudget(o Options) *Budget {
	if o.Memory == 0 {
		o.Memory = DefaultMemory()
	}
	return &Budget{options: o, resident: map[*Table]bool{}}
}

// Used returns the bytes that tables take, with what is set aside for those that are being loaded.
func (b *Budget) Used() int64 { return b.used.Load() }

func (b *Budget) exceeded() bool { return b.used.Load() > b.options.Memory }

// reserve takes some bytes, if need be from tables that have not been read for a while.
func (b *Budget) reserve(bytes int64) bool {
	b.used.Add(bytes)
	if bytes <= 0 || !b.exceeded() {
		return true
	}
	unread, size := b.unread()
	for i := 0; b.exceeded() && i < len(unread) && b.used.Load()-size <= b.options.Memory; i++ {
		size -= unread[i].current.Load().size()
		unread[i].drop(notRead)
	}
	if b.exceeded() {
		b.used.Add(-bytes)
		return false
	}
	return true
}

// unread returns the tables that give way to others, and the bytes that they take.
func (b *Budget) unread() (tables []*Table, size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for t := range b.resident {
		if t.idle.Load() >= giveWayAfter {
			tables, size = append(tables, t), size+t.current.Load().size()
		}
	}
	return tables, size
}

func (b *Budget) enlist(t *Table, resident bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if resident {
		b.resident[t] = true
	} else {
		delete(b.resident, t)
	}
}

// DefaultMemory is an eighth of what the process may use, and at most 1 GiB. That is the least of the
// machine's memory, the container's limit and GOMEMLIMIT. Where the machine's is unknown, it counts as 2 GiB.
var DefaultMemory = sync.OnceValue(func() int64 {
	const most, share, assumed = 1 << 30, 8, 2 << 30
	memory := int64(assumed)
	if kilobytes := firstNumber("/proc/meminfo"); kilobytes > 0 {
		memory = kilobytes << 10
	}
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit := firstNumber(path); limit > 0 {
			memory = min(memory, limit)
		}
	}
	return min(min(memory, debug.SetMemoryLimit(-1))/share, most)
})

// firstNumber returns the first word of a file that is a number, or 0.
func firstNumber(path string) int64 {
	text, _ := os.ReadFile(path)
	for word := range strings.FieldsSeq(string(text)) {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			return n
		}
	}
	return 0
}
