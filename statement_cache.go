package relkey

import (
	"sync"

	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
)

// maxStatements bounds the plans that a table keeps, and maxShape the size of one.
const (
	maxStatements = 256
	maxShape      = 4 << 10
)

// statementCache keeps statements, and with them their plans, by shape.
type statementCache struct {
	mu    sync.RWMutex
	known map[string]*exec.Prepared
}

func (c *statementCache) prepare(shape []byte, build func() query.Statement) *exec.Prepared {
	c.mu.RLock()
	p := c.known[string(shape)]
	c.mu.RUnlock()
	if p != nil {
		return p
	}
	p = exec.Prepare(build())
	if len(shape) <= maxShape {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.known == nil || len(c.known) == maxStatements {
			c.known = map[string]*exec.Prepared{}
		}
		c.known[string(shape)] = p
	}
	return p
}
