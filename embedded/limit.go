package embedded

// Besides their text, a key and each of its members take about this many bytes in miniredis.
const (
	keyOverhead    = 200
	memberOverhead = 48
)

// limit watches how much memory the keys take.
type limit struct {
	bytes    int64
	exceeded func()
	// allowance is how much more may be written before the keys are measured again.
	allowance int64
}

// Limit implements conn.Engine.
func (e *engine) Limit(bytes int64, exceeded func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.limit = &limit{bytes: bytes, exceeded: exceeded, allowance: bytes - e.size()}
}

// noteWrite counts a command as if all of it were new.
func (l *limit) noteWrite(args []string) {
	if l == nil {
		return
	}
	l.allowance -= keyOverhead
	for _, arg := range args {
		l.allowance -= int64(len(arg) + memberOverhead)
	}
}

func (e *engine) checkLimit() {
	l := e.limit
	if l == nil || l.allowance >= 0 {
		return
	}
	room := l.bytes - e.size()
	if room < 0 {
		e.limit = nil
		l.exceeded()
	}
	// Measuring reads every key, so it stays rare even close to the limit.
	l.allowance = max(room, l.bytes/8)
}

// size returns about how much memory the keys take.
func (e *engine) size() (size int64) {
	for _, key := range e.redis.Keys() {
		c := &content{kind: creators[e.redis.Type(key)]}
		_ = e.read(c, key) // A type that relkey does not write counts as empty.
		bytes := keyOverhead + len(key)
		for member, value := range c.members {
			bytes += memberOverhead + len(member) + len(value)
		}
		for _, item := range c.items {
			bytes += memberOverhead + len(item)
		}
		size += int64(bytes)
	}
	return size
}
