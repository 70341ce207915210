package frontend

import (
	"slices"
	"strings"
	"sync"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// The cache holds up to twice cacheGeneration statements, of at most
// longestCached bytes each.
const (
	cacheGeneration = 512
	longestCached   = 4 << 10
)

// Engine is what the sessions of one database share: a cache of statements
// with their plans. It is safe for concurrent use.
type Engine struct {
	db *core.DB

	mu sync.Mutex
	// When recent is full it becomes older, so a statement that is not used
	// for a whole generation is dropped.
	recent, older map[cacheKey]*compiled
}

type cacheKey struct {
	text string
	mode syntax.Mode
	// literals has the types of those that the placeholders of a shape stand for.
	literals string
}

// NewEngine returns an Engine on db.
func NewEngine(db *core.DB) *Engine {
	return &Engine{db: db, recent: map[cacheKey]*compiled{}}
}

func (e *Engine) cached(key cacheKey) *compiled {
	if len(key.text) > longestCached {
		return nil
	}
	e.mu.Lock()
	c, inRecent := e.recent[key]
	if !inRecent {
		c = e.older[key]
	}
	e.mu.Unlock()
	if c != nil && !inRecent {
		e.remember(key, c)
	}
	return c
}

func (e *Engine) remember(key cacheKey, c *compiled) {
	if len(key.text) > longestCached {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.recent) >= cacheGeneration {
		e.recent, e.older = map[cacheKey]*compiled{}, e.recent
	}
	e.recent[key] = c
}

// Keywords returns the words that a shell should complete, sorted and in upper case.
func Keywords() []string {
	words := append(syntax.Keywords(), strings.Fields(`AUTO_INCREMENT AVG BEGIN COLUMNS COMMENT COMMIT COUNT DATE DATETIME
		DUPLICATE END ENUM GROUP_CONCAT HASH JSON MAX MIN MODIFY OFFSET REDIS ROLLBACK SAVEPOINT START SUM TABLES TEXT TIME
		TIMESTAMP TRANSACTION TRUNCATE WARNINGS`)...)
	slices.Sort(words)
	return slices.Compact(words)
}
