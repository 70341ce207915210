package infoschema

import (
	"fmt"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// Client is who a session serves.
type Client struct {
	ID            uint32
	User, Address string
}

// Process is what a connection is doing.
type Process struct {
	Client
	// Database and Statement may be empty.
	Database, Command, Statement string
	Since                        time.Time
}

// How many characters of a statement the process list shows, with FULL and without.
const (
	fullStatement  = 65535
	briefStatement = 100
)

func (m *maker) processes() error {
	for _, p := range m.server.Processes() {
		state := choose(p.Statement == "", "", "Executing")
		m.add(p.ID, p.User, p.Address, upTo(p.Database, fullStatement), p.Command, int(time.Since(p.Since).Seconds()), state,
			upTo(p.Statement, fullStatement), 0, upTo(p.Statement, briefStatement))
	}
	return nil
}

// upTo returns the start of a text, or NULL for an empty one.
func upTo(text string, length int) value.Value {
	if text == "" {
		return value.Value{}
	}
	return value.Text(fmt.Sprintf("%.*s", length, text))
}
